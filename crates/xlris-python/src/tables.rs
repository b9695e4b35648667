//! A run's tables as dicts of columns.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;
use xlris_study::{Column, Record, Study, Value};

/// A list for each column, with None for an empty cell.
pub fn of_rows<'py, R>(
    py: Python<'py>,
    columns: &[Column<R>],
    rows: &[R],
) -> PyResult<Bound<'py, PyDict>> {
    let table = PyDict::new(py);
    for column in columns {
        let cells: Vec<_> = rows.iter().map(|row| column.cell(row)).collect();
        table.set_item(&column.name, pythonize(py, &cells)?)?;
    }
    Ok(table)
}

/// The numbers of `trials.csv`, gathered as a run's records come.
#[derive(Default)]
pub struct TrialColumns {
    built_in: Vec<Numbers>,
    /// Each up to the last record that has it.
    own_metrics: BTreeMap<String, Vec<f64>>,
    lines: usize,
}

struct Numbers {
    column: Column<Record>,
    /// NaN for an empty cell.
    values: Vec<f64>,
    is_whole: bool,
    /// The texts that the column has held, which its values then number from 1.
    words: Vec<String>,
}

impl TrialColumns {
    /// Makes room for all of a study's records, if they fit into its memory.
    pub fn of(study: &Study) -> Result<Self> {
        let columns = Record::columns();
        let count = study.record_count();
        // With room for the columns of the keys, which Python adds.
        let bytes = 1.5 * count as f64 * (columns.len() * size_of::<f64>()) as f64;
        let limit = study.cases()[0].conditions.memory_limit_bytes();
        ensure!(
            bytes <= limit,
            "`memory_gb` is {} and a table of {count} trials needs about {:.1} GB: raise it at the \
             top of the study, or take fewer `trials`",
            limit / 1e9,
            bytes / 1e9
        );
        let empty = |column| Numbers {
            column,
            values: Vec::with_capacity(count),
            is_whole: true,
            words: Vec::new(),
        };
        let built_in = columns.into_iter().map(empty).collect();
        Ok(Self { built_in, ..Self::default() })
    }

    pub fn add(&mut self, record: &Record) {
        for (name, &value) in &record.own_metrics {
            let values = self.own_metrics.entry(name.clone()).or_default();
            values.resize(self.lines, f64::NAN);
            values.push(value);
        }
        self.lines += 1;
        for numbers in &mut self.built_in {
            let cell = numbers.column.cell(record);
            numbers.is_whole &= matches!(cell, Some(Value::Integer(_)));
            numbers.values.push(match cell {
                Some(Value::Integer(whole)) => whole as f64,
                Some(Value::Float(real)) => real,
                Some(Value::String(word)) => {
                    if !numbers.words.contains(&word) {
                        numbers.words.push(word.clone());
                    }
                    numbers.words.iter().take_while(|known| **known != word).count() as f64 + 1.0
                }
                _ => f64::NAN,
            });
        }
    }

    /// An array for each column: of integers where every cell is one.
    pub fn into_arrays(self, py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
        let table = PyDict::new(py);
        for Numbers { column, values, is_whole, words } in self.built_in {
            if !words.is_empty() {
                // An empty cell is NaN here too, as pandas reads it from the file.
                let mut cells = vec![f64::NAN.into_py_any(py)?];
                for word in words {
                    cells.push(word.into_py_any(py)?);
                }
                let objects = values.into_iter().map(|number| cells[number as usize].clone_ref(py));
                table.set_item(column.name, PyArray1::from_iter(py, objects))?;
            } else if is_whole {
                let wholes = values.into_iter().map(|value| value as i64);
                table.set_item(column.name, PyArray1::from_iter(py, wholes))?;
            } else {
                table.set_item(column.name, PyArray1::from_vec(py, values))?;
            }
        }
        for (name, mut values) in self.own_metrics {
            values.resize(self.lines, f64::NAN);
            table.set_item(name, PyArray1::from_vec(py, values))?;
        }
        Ok(table)
    }
}
