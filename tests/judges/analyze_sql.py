"""Checks statements with Google's SQL analyzer, against tables that have BigQuery schemas.

Usage: analyze_sql.py CASES.json

Reads a list of {"tables": {NAME: SCHEMA}, "sql": STATEMENT}. Prints a list with, for each, {"error": MESSAGE}, or
{"columns": [[NAME, TYPE]]}: the columns of a query's result, and none for another statement.
"""

import json
import sys
from pathlib import Path
from typing import TypedDict

import wasmtime
from zetasql import types
from zetasql.api import Analyzer, CatalogBuilder, TableBuilder, TypeFactory
from zetasql.core import wasm_client
from zetasql.core.exceptions import ServerError

LEGACY_TYPE_NAMES = {"INTEGER": "INT64", "FLOAT": "DOUBLE", "FLOAT64": "DOUBLE", "BOOLEAN": "BOOL"}


class Column(TypedDict):
    name: str
    type: str
    mode: str


class Case(TypedDict):
    tables: dict[str, list[Column]]
    sql: str


def caching_config() -> wasmtime.Config:
    """The analyzer is WebAssembly, and compiling it takes far longer than all the checks."""
    config = wasmtime.Config()
    config.cache = True
    return config


def type_of(column: Column) -> types.Type:
    name = column["type"].upper()
    element = TypeFactory.create_simple_type(types.TypeKind[f"TYPE_{LEGACY_TYPE_NAMES.get(name, name)}"])
    return TypeFactory.create_array_type(element) if column["mode"].upper() == "REPEATED" else element


def judge(case: Case, language: types.LanguageOptions) -> dict[str, object]:
    catalog = CatalogBuilder("bigquery")
    catalog.with_builtin_functions(types.ZetaSQLBuiltinFunctionOptions(language_options=language))
    for name, columns in case["tables"].items():
        table = TableBuilder(name)
        for column in columns:
            table.add_column(column["name"], type_of(column))
        catalog.add_table(table.build())
    analyzer = Analyzer(types.AnalyzerOptions(language_options=language), catalog.build())
    try:
        statement = analyzer.analyze_statement(case["sql"])
    except ServerError as error:
        return {"error": str(error)}
    outputs = statement.output_column_list if isinstance(statement, types.ResolvedQueryStmt) else []
    return {"columns": [[it.name, types.TypeKind(it.column.type.type_kind).name] for it in outputs]}


def main() -> None:
    wasm_client.Config = caching_config
    language = types.LanguageOptions.maximum_features()
    # BigQuery's dialect, and every kind of statement.
    language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
    language.supported_statement_kinds = []
    cases: list[Case] = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    json.dump([judge(case, language) for case in cases], sys.stdout)


if __name__ == "__main__":
    main()
