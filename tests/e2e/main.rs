//! Tests of the real binary, with a file for each feature.

mod card_facts;
mod cards;
mod check;
mod doctor;
mod follow;
mod import;
mod imports;
mod inspect;
mod lsp;
mod parity;
mod rendering;
mod run;
mod scan;
mod search;
mod support;
mod sync;
