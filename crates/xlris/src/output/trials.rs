//! `trials.csv`, written while the study runs.

use std::fs::File;
use std::io::{self, Seek};

use xlris_report::{Cell, CsvWriter};
use xlris_study::{Column, Record, Results, Row, Study, Value};

use super::cell::cell;
use super::folder::Folder;

/// The columns of `results.csv` that every line starts with.
const LEADING: [&str; 2] = ["scheme", "snr_db"];

pub(crate) struct TrialsCsv<'a> {
    folder: &'a Folder,
    writer: CsvWriter<File>,
    header: Vec<String>,
    /// The last columns: those that schemes have recorded so far.
    own_metrics: Vec<String>,
    columns: Vec<Column<Record>>,
    /// For each row of the results, the cells before a record's own and those after them.
    row_cells: Vec<(Vec<Cell>, Vec<Cell>)>,
}

impl<'a> TrialsCsv<'a> {
    pub fn new(study: &Study, folder: &'a Folder) -> io::Result<Self> {
        let plan: Results = study.unscored();
        let mut leading = plan.columns();
        leading.retain(|column| LEADING.contains(&column.name.as_str()));
        let columns = Record::columns();
        let keys = plan.key_columns();

        let mut header: Vec<String> = leading.iter().map(|column| column.name.clone()).collect();
        header.extend(columns.iter().map(|column| column.name.clone()));
        for Column { name, .. } in &keys {
            header.push(if header.contains(name) {
                format!("{name}_setting")
            } else {
                name.clone()
            });
        }
        let cells = |columns: &[Column<Row>], row| -> Vec<Cell> {
            columns.iter().map(|column| cell(column.cell(row))).collect()
        };
        let row_cells =
            plan.rows.iter().map(|row| (cells(&leading, row), cells(&keys, row))).collect();
        let writer = CsvWriter::new(folder.spool()?, &header)?;
        Ok(Self { folder, writer, header, own_metrics: Vec::new(), columns, row_cells })
    }

    pub fn add(&mut self, record: &Record) -> io::Result<()> {
        let names = record.own_metrics.keys().filter(|name| !self.own_metrics.contains(name));
        self.add_columns(names.cloned().collect())?;
        let recorded = |name| match record.own_metrics.get(name) {
            Some(&value) if !value.is_nan() => Cell::number(value),
            _ => Cell::empty(),
        };
        let recorded: Vec<Cell> = self.own_metrics.iter().map(recorded).collect();
        let own = |column: &Column<Record>| match column.cell(record) {
            // The readings behind it have no more digits.
            Some(Value::Float(number)) => Cell::single(number as f32),
            other => cell(other),
        };
        let own: Vec<Cell> = self.columns.iter().map(own).collect();
        let (leading, keys) = &self.row_cells[record.row];
        self.writer.add_row(leading.iter().chain(&own).chain(keys).chain(&recorded))
    }

    /// Copies the lines so far into a wider file, since only a run tells what a scheme records.
    fn add_columns(&mut self, names: Vec<String>) -> io::Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        self.header.extend_from_slice(&names);
        self.own_metrics.extend(names);
        let wider = CsvWriter::new(self.folder.spool()?, &self.header)?;
        let mut narrow = std::mem::replace(&mut self.writer, wider).finish()?;
        narrow.rewind()?;
        for line in csv::Reader::from_reader(narrow).records() {
            // Text has been made inert once already.
            let mut cells: Vec<Cell> = line?.iter().map(|own| Cell::Number(own.into())).collect();
            cells.resize(self.header.len(), Cell::empty());
            self.writer.add_row(&cells)?;
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<File> {
        self.writer.finish()
    }
}
