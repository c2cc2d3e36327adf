//! The modules' SQL, rendered by the CLI from their own templates and run in SQLite on overlapping rows.

use rusqlite::Connection;

use crate::folders::*;
use crate::support::*;

/// The value of an expression that may call `templatefile` on the module's `sql/` folder.
fn render(module: &str, expression: &str) -> Value {
    let world = World::new();
    copy_folder(&example(module).join("sql"), &world.path("sql"));
    world.write(&format!("output \"sql\" {{\nvalue = {expression}\n}}")).apply().ok();
    world.output("sql")
}

/// The first column of each row.
fn rows(database: &Connection, query: &str) -> Vec<String> {
    let mut statement = database.prepare(query).unwrap();
    statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn the_blue_green_view_takes_each_window_from_the_newest_table_that_saw_all_of_it() {
    let query = render(
        "modules/blue-green",
        r#"templatefile("sql/facade.sql.tftpl", {
             columns = ["window_start", "group", "total"]
             releases = [
               { table = "my-project.sales.r1", subscribed_at = "2027-01-31T10:02:00Z" },
               { table = "my-project.sales.r2", subscribed_at = "2027-01-31T10:12:00Z" },
               { table = "my-project.sales.r3", subscribed_at = "2027-01-31T10:32:00Z" },
             ]
           })"#,
    );
    let tables: [(&str, &[(&str, &str)]); 3] = [
        ("r1", &[("00", "partial"), ("05", "whole"), ("10", "whole"), ("15", "whole"), ("20", "drained")]),
        (
            "r2",
            &[
                ("05", "late data"),
                ("10", "partial"),
                ("15", "whole"),
                ("20", "whole"),
                ("25", "whole"),
                ("30", "whole"),
                ("35", "whole"),
                ("40", "drained"),
            ],
        ),
        ("r3", &[("30", "partial"), ("35", "whole"), ("40", "whole"), ("45", "whole")]),
    ];
    let database = Connection::open_in_memory().unwrap();
    for (release, windows) in tables {
        let table = format!("`my-project.sales.{release}`");
        database.execute_batch(&format!("CREATE TABLE {table} (window_start, `group`, total)")).unwrap();
        for (minute, total) in windows {
            let insert = format!("INSERT INTO {table} VALUES (?1, 'east', ?2), (?1, 'west', ?2)");
            database.execute(&insert, [format!("2027-01-31T10:{minute}:00Z"), format!("{release} {total}")]).unwrap();
        }
    }
    database.execute_batch(&format!("CREATE VIEW facade AS\n{}", query.as_str().unwrap())).unwrap();

    for group in ["east", "west"] {
        let shown = format!("SELECT substr(window_start, 12, 6) || total FROM facade WHERE `group` = '{group}'");
        assert_eq!(
            rows(&database, &format!("{shown} ORDER BY 1")),
            [
                "10:00:r1 partial",
                "10:05:r1 whole",
                "10:10:r1 whole",
                "10:15:r2 whole",
                "10:20:r2 whole",
                "10:25:r2 whole",
                "10:30:r2 whole",
                "10:35:r3 whole",
                "10:40:r3 whole",
                "10:45:r3 whole",
            ]
        );
    }
}

#[test]
fn the_merge_keeps_one_row_for_each_window_and_changes_nothing_that_readers_see() {
    let queries = render(
        "modules/schema-change",
        r#"{ for name in ["facade", "merge"] : name => templatefile("sql/${name}.sql.tftpl", {
             columns   = ["shop", "window_start", "cents", "currency"]
             key       = ["shop", "window_start"]
             principal = "my-project.sales.principal"
             staged = templatefile("sql/staged.sql.tftpl", {
               columns = ["shop", "window_start", "cents", "currency"]
               staging = [
                 { table = "v1", columns = ["shop", "window_start", "dollars"], select = { cents = "dollars * 100 -- to cents" } },
                 { table = "v2", columns = ["Currency", "cents", "window_start", "shop"], select = {} },
               ]
             })
           }) }"#,
    );
    let (facade, merge) = (queries["facade"].as_str().unwrap(), queries["merge"].as_str().unwrap());
    let database = Connection::open_in_memory().unwrap();
    let tables = "
        CREATE TABLE `my-project.sales.principal` (shop, window_start, cents, currency);
        CREATE TABLE v1 (shop, window_start, dollars);
        CREATE TABLE v2 (currency, cents, window_start, shop);
        INSERT INTO `my-project.sales.principal` VALUES ('a', '10:00', 50, NULL), ('a', '10:05', 100, 'old');
        INSERT INTO v1 VALUES ('a', '10:05', 1), ('a', '10:10', 2), ('a', '10:10', 2), ('a', '10:15', 3);
        INSERT INTO v2 VALUES ('USD', 301, '10:15', 'a'), ('USD', 400, '10:20', 'a'), ('EUR', 7, '10:05', 'b');";
    database.execute_batch(&format!("{tables} CREATE VIEW facade AS\n{facade}")).unwrap();
    let all = |table: &str| {
        rows(&database, &format!("SELECT concat_ws(' ', shop, window_start, cents, currency) FROM {table} ORDER BY 1"))
    };
    let expected =
        ["a 10:00 50", "a 10:05 100 old", "a 10:10 200", "a 10:15 301 USD", "a 10:20 400 USD", "b 10:05 7 EUR"];
    assert_eq!(all("facade"), expected);

    assert_eq!(database.execute(merge, []), Ok(4));
    assert_eq!(database.execute(merge, []), Ok(0));

    assert_eq!(all("`my-project.sales.principal`"), expected);
    assert_eq!(all("facade"), expected);
    database.execute_batch("DELETE FROM v1").unwrap();
    assert_eq!(all("facade"), expected, "after a merge, the old staging table can go");
}
