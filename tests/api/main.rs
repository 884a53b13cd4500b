//! Tests of the built program, from outside. Each has a server and a database of its own.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod access;
mod admission;
mod cli;
mod clients;
mod conditions;
mod corrections;
mod docs;
mod endpoints;
mod errors;
mod every_argument;
mod expiry;
mod faults;
mod files;
mod folder;
mod history;
mod identity;
mod ingest;
mod integrations;
mod joins;
mod jupiterone;
mod kinds;
mod kinds_model;
mod limits;
mod load;
mod mock;
mod outputs;
mod partial;
mod past;
mod policies;
mod questions;
mod records;
mod requests;
mod rest;
mod runs;
mod safeguards;
mod schema;
mod secrets;
mod socket;
mod support;
mod views;
mod webhooks;
mod workbench;
