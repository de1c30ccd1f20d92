//! Tests of the benchmarks' own code, and regression tests on the data sets in the repository.

mod generated;
mod masking;
mod mixed;
mod weight_table;
