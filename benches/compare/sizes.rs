//! Every other command, on small and large inputs.

use crate::measure::{counted, print_header, print_row};
use crate::stage::{Contestant, Stage, in_blocks};
use crate::support::{CLASSIC, json};
use crate::versus::EMPTY_PLAN;

const APPLY: &str = "apply -auto-approve";

pub fn run() {
    let mut rows = Vec::new();
    for count in [25, 250, 2500] {
        reads(&mut Rows { rows: &mut rows, size: counted(count, "job") }, count);
    }
    for count in [1, 25, 250] {
        changes(&mut Rows { rows: &mut rows, size: counted(count, "job") }, count);
    }
    for count in [10, 100, 1000] {
        parameters(&mut Rows { rows: &mut rows, size: counted(count, "parameter") }, count);
    }
    let order: Vec<String> = rows.iter().map(|row: &Vec<String>| row[0].clone()).collect();
    rows.sort_by_key(|row| order.iter().position(|work| *work == row[0]));
    print_header(&["Work", "Size", "Whole command", "Plugin's CPU time", "Plugin's memory", "Requests"]);
    rows.iter().for_each(|row| print_row(row));
}

/// The table's rows for one size.
struct Rows<'a> {
    rows: &'a mut Vec<Vec<String>>,
    size: String,
}

impl Rows<'_> {
    fn measure(&mut self, work: &str, stage: &Stage, arguments: &str) {
        let mut row = vec![work.to_owned(), self.size.clone()];
        let requests = stage.service.count_requests(|| {
            let usage = stage.watch(arguments);
            row.push(format!("{:.2} s", usage.seconds));
            let plugin = [format!("{:.2} s", usage.plugin_cpu_seconds), format!("{:.0} MiB", usage.plugin_mib)];
            row.extend(if usage.plugin_mib.is_nan() { Default::default() } else { plugin });
        });
        row.push(requests.to_string());
        eprintln!("{}", row.join(", "));
        self.rows.push(row);
    }
}

fn reads(rows: &mut Rows, count: usize) {
    let stage = &Stage::with_jobs(Contestant::Ours, count);
    rows.measure("`plan`", stage, EMPTY_PLAN);
    rows.measure("`plan`, floor", &Stage::with_jobs(Contestant::Floor, count), EMPTY_PLAN);

    std::fs::remove_file(stage.world.path("terraform.tfstate")).unwrap();
    let import = |first, count| {
        format!(
            r#"import {{
                 for_each = range({count})
                 to       = dataflow_streaming_job.from_{first}[each.value]
                 id       = "job-${{each.value + {first}}}"
               }}
            "#
        )
    };
    stage.world.write_file("imports.tf", &in_blocks(count, import));
    rows.measure("`plan` that imports", stage, "plan");
    stage.world.write_file("imports.tf", "");

    let read = |first, count| {
        format!(
            r#"data "dataflow_job" "from_{first}" {{
                 count = {count}
                 name  = "job-${{count.index + {first}}}"
               }}
            "#
        )
    };
    stage.world.write(&in_blocks(count, read));
    rows.measure("`dataflow_job` for each", stage, "plan");
    stage.world.write("data \"dataflow_jobs\" \"all\" {\ninclude_labels = true\n}");
    rows.measure("`dataflow_jobs` with labels", stage, "plan");

    if !stage.world.is_opentofu() && stage.world.cli_version() >= (1, 14) {
        let list = format!("list \"dataflow_streaming_job\" \"all\" {{\nprovider = dataflow\nlimit = {count}\n}}");
        stage.world.write("").write_file("all.tfquery.hcl", &list);
        rows.measure("`query`", stage, "query");
        rows.measure("`query` that writes configuration", stage, "query -generate-config-out=found.tf");
    }
}

/// The jobs start and drain in no time, so all that is left is overhead.
fn changes(rows: &mut Rows, count: usize) {
    let stage = &Stage::new(Contestant::Ours);
    stage.service.settle();
    stage.write_jobs(count, "");
    rows.measure("`apply` that creates", stage, APPLY);
    stage.write_jobs(count, "release = 2");
    rows.measure("`apply` that updates in place", stage, APPLY);
    rows.measure("`destroy`", stage, "destroy -auto-approve");
}

/// One job, whose template declares each parameter with a pattern.
fn parameters(rows: &mut Rows, count: usize) {
    let stage = &Stage::new(Contestant::Ours);
    let names = || (1..count).map(|index| format!("option{index}"));
    let declare = |name: String| json!({ "regexes": [format!("^({name}|\\w+)$")], "name": name });
    let declared: Vec<_> = names().chain(["table".to_owned()]).map(declare).collect();
    stage.service.put_object(&format!("{CLASSIC}_metadata"), json!({ "streaming": true, "parameters": declared }));
    stage.service.settle();
    stage.write_jobs(1, &names().map(|name| format!("{name} = \"value\"\n")).collect::<String>());
    rows.measure("`validate`, 1 job", stage, "validate");
    rows.measure("`apply` that creates 1 job", stage, APPLY);
    rows.measure("`plan`, 1 job", stage, EMPTY_PLAN);
    std::fs::remove_file(stage.world.path("terraform.tfstate")).unwrap();
    stage.world.write(&format!("data \"dataflow_template\" \"one\" {{\npath = \"{CLASSIC}\"\n}}"));
    rows.measure("`dataflow_template`", stage, "plan");
}
