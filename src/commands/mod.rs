//! The subcommands, grouped by what they work on.

pub mod cache;
pub mod catalogue;
pub mod database;
pub mod design;
pub mod exports;
pub mod figures;
pub mod flows;
pub mod learn;
pub mod measurements;
pub mod plot;
pub mod profile;
pub mod run;
pub mod sensitivity;
pub mod service;
pub mod sweeps;
pub mod tables;
pub mod trials;
pub mod validate;
