//! `predict` and `suggest`, which work on the user's own tables and need no database.

use super::measurements::TableArguments;
use crate::context::read_spec;
use crate::failure::Result;
use crate::output::{print, print_json, say};
use serde_json::{Value, json};
use socsweep_bench::cli::to_csv;
use socsweep_ingest::table::Table;
use socsweep_model::learn::{Predictor, cells_of};
use socsweep_model::schema::{design_of, record_of};
use socsweep_model::sweep::{Plan, SweepSpec};
use socsweep_model::text::plain;
use socsweep_model::{Column, Invalid, Kind, Record, Role, number};
use socsweep_worker::{Origin, plan_of, resolve};
use std::path::{Path, PathBuf};

struct NamedTable {
    table: Table,
    place: String,
}

impl NamedTable {
    fn read(path: &Path, arguments: &TableArguments) -> Result<Self> {
        let table = Table::read_path(path, &arguments.options())?;
        table.notes.iter().for_each(|note| say(format!("note: {}: {note}", path.display())));
        Ok(Self { table, place: path.display().to_string() })
    }

    /// The rows with only the `wanted` columns, under those names.
    fn select(&self, field: &str, wanted: &[String]) -> Result<Vec<Record>> {
        let names = wanted.iter().map(|name| self.table.find(field, name).map_err(|fault| fault.within(&self.place)));
        let names = names.collect::<std::result::Result<Vec<_>, _>>()?;
        let pick = |row: &Record| {
            wanted
                .iter()
                .zip(&names)
                .filter_map(|(wanted, name)| Some((wanted.clone(), row.get(*name)?.clone())))
                .collect()
        };
        Ok(self.table.rows.iter().map(pick).collect())
    }

    /// A column of results, with NaN where a design has none.
    fn numbers(&self, field: &str, name: &str) -> Result<Vec<f64>> {
        let rows = self.select(field, &[name.into()])?;
        let is_word =
            |row: &Record| row.get(name).and_then(Value::as_str).is_some_and(|text| text.parse::<f64>().is_err());
        match rows.iter().position(is_word) {
            Some(at) => {
                Err(self.fault(at, Invalid::new(name, format!("`{}` is not a number", plain(&rows[at][name])))).into())
            }
            None => Ok(rows.iter().map(|row| number(row, name)).collect()),
        }
    }

    fn fault(&self, row: usize, faults: Invalid) -> Invalid {
        faults.within(&format!("{}: line {}", self.place, self.table.lines[row]))
    }

    /// Whether each row is a design that was built.
    fn fitting(&self) -> Vec<bool> {
        let fits = self.table.find("", "fits").unwrap_or_default();
        self.table.rows.iter().map(|row| number(row, fits) != 0.0).collect()
    }
}

#[derive(clap::Args)]
pub struct Predict {
    /// A table of knobs and results
    #[arg(value_name = "TRAIN")]
    training: PathBuf,
    /// The knob columns, separated by commas
    #[arg(long, required = true, value_delimiter = ',')]
    inputs: Vec<String>,
    /// The result to predict
    #[arg(long)]
    target: String,
    /// A table of the designs to predict
    #[arg(long = "for", value_name = "POINTS")]
    points: PathBuf,
    #[command(flatten)]
    table: TableArguments,
}

impl Predict {
    pub fn run(self) -> Result<()> {
        if self.inputs.iter().any(|input| input.eq_ignore_ascii_case(&self.target)) {
            return Err(Invalid::new("--target", "cannot be one of the inputs").into());
        }
        let (training, asked) =
            (NamedTable::read(&self.training, &self.table)?, NamedTable::read(&self.points, &self.table)?);
        let (known, mut wanted) = (training.select("--inputs", &self.inputs)?, asked.select("--inputs", &self.inputs)?);
        let mut knobs: Vec<Column> = self
            .inputs
            .iter()
            .map(|name| Column::infer(name, Role::Design, known.iter().filter_map(|row| row.get(name))))
            .collect();
        for knob in &mut knobs {
            knob.kind = if knob.kind == Kind::Integer { Kind::Number } else { knob.kind };
            let is_always_given = known.iter().all(|row| row.contains_key(&knob.name));
            for (at, row) in wanted.iter_mut().enumerate() {
                match row.get(&knob.name).map(plain) {
                    None if is_always_given => {
                        return Err(asked.fault(at, Invalid::new(&knob.name, "a value is needed")).into());
                    }
                    Some(text) if knob.kind == Kind::Choice && knob.choice_position(&text).is_none() => {
                        say(format!(
                            "warning: no training row has {} = {text}, so those predictions are guesses",
                            knob.name
                        ));
                        knob.choices.push(text);
                    }
                    _ => {}
                }
            }
        }
        let designs = |table: &NamedTable, rows: &[Record]| {
            let cells = |(at, row): (usize, &Record)| cells_of(&knobs, row).map_err(|faults| table.fault(at, faults));
            rows.iter().enumerate().map(cells).collect::<std::result::Result<Vec<_>, _>>()
        };
        let (known, wanted) = (designs(&training, &known)?, designs(&asked, &wanted)?);
        let targets = training.numbers("--target", &self.target)?.into_iter().zip(training.fitting());
        let targets: Vec<f64> = targets.map(|(target, fits)| if fits { target } else { f64::NAN }).collect();
        if targets.len() > Predictor::MOST_ROWS {
            say(format!("note: learning from {} of the {} rows", Predictor::MOST_ROWS, targets.len()));
        }
        let predictions = Predictor::train(&knobs, &known, &targets, &wanted)?.predict(&wanted);
        let added = ["predicted", "low", "high"].map(|suffix| format!("{}_{suffix}", self.target));
        let echo = |row: &Record| -> Record {
            asked
                .table
                .names
                .iter()
                .zip(&asked.table.titles)
                .map(|(name, title)| (title.clone(), row.get(name).cloned().unwrap_or_default()))
                .collect()
        };
        let mut rows: Vec<Record> = asked.table.rows.iter().map(echo).collect();
        for (row, prediction) in rows.iter_mut().zip(predictions) {
            let tidy = |value: f64| Value::from(format!("{value:.7e}").parse().unwrap_or(value));
            row.extend(added.clone().into_iter().zip([prediction.value, prediction.low, prediction.high].map(tidy)));
        }
        if rows.is_empty() {
            Err(Invalid::new(&asked.place, "has no rows to predict").into())
        } else {
            print(to_csv(&rows))
        }
    }
}

#[derive(clap::Args)]
pub struct Suggest {
    /// A sweep file whose space, constraints and objectives to use
    #[arg(required_unless_present = "candidates", conflicts_with = "candidates")]
    sweep: Option<PathBuf>,
    /// A table of the designs to choose from, in place of a sweep file
    #[arg(long, value_name = "FILE", requires = "inputs")]
    candidates: Option<PathBuf>,
    /// The candidates' knob columns, separated by commas
    #[arg(long, value_delimiter = ',')]
    inputs: Vec<String>,
    /// A table of the designs built so far; one that failed has empty results
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    #[arg(long, value_delimiter = ',', value_name = "METRICS")]
    minimize: Vec<String>,
    #[arg(long, value_delimiter = ',', value_name = "METRICS")]
    maximize: Vec<String>,
    /// A condition on knobs or results; may be repeated
    #[arg(long, value_name = "CONDITION")]
    constraint: Vec<String>,
    /// How many designs to print
    #[arg(long, short = 'n', default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=64))]
    count: u8,
    #[arg(long)]
    seed: Option<u32>,
    #[command(flatten)]
    table: TableArguments,
    #[arg(long)]
    json: bool,
}

impl Suggest {
    fn plan(&self) -> Result<Plan> {
        let (mut document, folder) = match (&self.sweep, &self.candidates) {
            (Some(path), _) => {
                let mut document = socsweep_ingest::read_document(path)?;
                // Whoever synthesizes by hand has no evaluator. A command's columns are as open as theirs.
                if document.get("workload").is_none() && document.get("evaluator").is_none() {
                    document["evaluator"] = json!({"command": ["by hand"]});
                } else {
                    document = json!(read_spec(path)?.0);
                }
                (document, crate::output::folder_of(path))
            }
            (None, candidates) => {
                let rows = NamedTable::read(candidates.as_deref().unwrap_or(Path::new("")), &self.table)?
                    .select("--inputs", &self.inputs)?;
                let designs: Vec<Vec<_>> =
                    rows.iter().map(|row| self.inputs.iter().map(|name| row.get(name)).collect()).collect();
                (
                    json!({"evaluator": {"command": ["by hand"]}, "space": {self.inputs.join(","): designs}}),
                    Path::new(""),
                )
            }
        };
        let mut search = document["search"].as_object().cloned().unwrap_or_default();
        search.extend(socsweep_model::record! {"strategy": "guided", "budget": 1});
        search.extend(self.seed.map(|seed| ("seed".to_string(), seed.into())));
        if !self.minimize.is_empty() || !self.maximize.is_empty() {
            search.extend(socsweep_model::record! {"minimize": self.minimize, "maximize": self.maximize});
        }
        document["search"] = search.into();
        let mut spec = SweepSpec::from_document(document)?;
        spec.constraints
            .extend(self.constraint.iter().take(socsweep_model::limits::CONSTRAINTS - spec.constraints.len()).cloned());
        Ok(plan_of(resolve(spec, None, &Origin::Local(folder.into()))?)?)
    }

    /// The results so far, as rows of the plan's columns.
    fn history(&self, plan: &Plan, path: &Path) -> Result<Vec<Vec<f64>>> {
        let (results, schema) = (NamedTable::read(path, &self.table)?, &plan.schema);
        let is_given = |parameter: &&Column| parameter.varies() || results.table.find("", &parameter.name).is_ok();
        let names: Vec<String> =
            schema.parameters().iter().filter(is_given).map(|parameter| parameter.name.clone()).collect();
        let mut rows = Vec::new();
        for (at, mut design) in results.select("--results", &names)?.into_iter().enumerate() {
            for (parameter, swept) in
                schema.parameters().iter().filter_map(|parameter| Some((parameter, parameter.swept.as_ref()?)))
            {
                if !parameter.varies() {
                    design.entry(&parameter.name).or_insert(parameter.value(swept.min));
                }
            }
            let mut cells = design_of(schema.parameters(), &design).map_err(|faults| results.fault(at, faults))?;
            cells.resize(schema.columns.len(), f64::NAN);
            rows.push(cells);
        }
        let constrained = plan.constraints.iter().flat_map(|constraint| constraint.reads.iter().copied());
        for at in plan
            .objectives
            .iter()
            .map(|objective| objective.column)
            .chain(constrained)
            .filter(|&at| schema.columns[at].role == Role::Metric)
        {
            rows.iter_mut()
                .zip(results.numbers("--results", &schema.columns[at].name)?)
                .for_each(|(row, value)| row[at] = value);
        }
        let fits = schema.require("fits", "fits")?;
        rows.iter_mut().zip(results.fitting()).for_each(|(row, is_built)| row[fits] = is_built.into());
        if rows.len() > Predictor::MOST_ROWS {
            return Err(Invalid::new(&results.place, format!("has more than {} rows", Predictor::MOST_ROWS)).into());
        }
        Ok(rows)
    }

    pub fn run(self) -> Result<()> {
        let plan = self.plan()?;
        let history = self.results.as_deref().map(|path| self.history(&plan, path)).transpose()?.unwrap_or_default();
        let chosen = plan.choose(&history, &[], self.count.into());
        let designs: Vec<Record> =
            chosen.iter().map(|&index| record_of(plan.schema.parameters(), &plan.space.point(index))).collect();
        if designs.len() < self.count.into() {
            say(format!("only {} untried designs meet the constraints", designs.len()));
        }
        match self.json {
            true => print_json(&designs),
            false if designs.is_empty() => Ok(()),
            false => print(to_csv(&designs)),
        }
    }
}
