//! Parses the built-in cards, so that a broken one fails the build and start-up has little left to do.

// Only the parsing half of these modules runs here.
#[expect(dead_code, unused_imports, unused_macros)]
#[path = "src"]
mod source {
    pub(crate) mod base {
        pub(crate) mod facts;
        pub(crate) mod pattern;
    }
    pub(crate) mod cards {
        pub(crate) mod card;
        pub(crate) mod format;
        pub(crate) mod signature;
    }
}

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use source::{base, cards};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=corpus/cards");
    println!("cargo::rerun-if-changed=corpus/reproductions");
    let mut deck = std::collections::BTreeMap::new();
    for area in fs::read_dir("corpus/cards")? {
        for file in fs::read_dir(area?.path()).into_iter().flatten() {
            let path = file?.path();
            let Some(id) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".md")) else {
                continue;
            };
            match cards::format::parse(id, &fs::read_to_string(&path)?) {
                Ok(_) if deck.contains_key(id) => {
                    println!("cargo::error={}: the id is taken", path.display())
                }
                Ok(mut card) => {
                    card.reproduced = has_reproduction(id);
                    deck.insert(id.to_owned(), card);
                }
                Err(error) => println!("cargo::error={}:{error}", path.display()),
            }
        }
    }
    let packed: Vec<String> = deck.values().map(packed_card).collect::<Result<_, _>>()?;
    let target = PathBuf::from(env::var("OUT_DIR")?).join("cards.rs");
    Ok(fs::write(target, format!("[{}]", packed.join(",\n")))?)
}

/// The Rust expression of a `PackedCard`, which `cards/built_in.rs` defines.
fn packed_card(card: &cards::card::Card) -> serde_json::Result<String> {
    let mut anchors = Vec::new();
    for (index, signature) in card.signatures.iter().enumerate() {
        anchors.extend(signature.anchors.iter().map(|anchor| (anchor, index)));
    }
    let (id, refines) = (&card.id, &card.refines);
    let json = serde_json::to_string(card)?;
    Ok(format!("PackedCard {{ id: {id:?}, refines: &{refines:?}, anchors: &{anchors:?}, json: {json:?} }}"))
}

fn has_reproduction(id: &str) -> bool {
    let file = format!("{}.py", id.replace('-', "_"));
    Path::new("corpus/reproductions").join(file).exists()
}
