//! The files that a command line names, and those that sources and scripts read in turn.

use crate::files::decode;
use indexmap::IndexSet;
use regex::Regex;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A larger file is data.
const MOST_BYTES: u64 = 4 << 20;
const MOST_FILES: usize = 10_000;
const SCRIPT_ENDINGS: [&str; 9] = [".py", ".sh", ".bash", ".tcl", ".pl", ".rb", ".js", ".jl", ".ys"];

static REFERENCE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let ways = [
        r#"(?:[#`][ \t]*include[ \t]*|\$readmem[bh][ \t]*\([ \t]*)["<](?<quoted>[^">\n]+)"#,
        r#"^[ \t]*(?:source|\.|-?include|script)[ \t]+["'{]?(?<bare>[^\s"'}]+)"#,
        r"^[ \t]*from[ \t]+(?<package>[\w.]+)[ \t]+import[ \t(]+(?<members>[\w, ]*)",
        r"^[ \t]*import[ \t]+(?<modules>[\w., ]+)",
    ];
    Regex::new(&format!("(?m){}", ways.join("|"))).ok()
});

pub fn is_script(name: &str) -> bool {
    SCRIPT_ENDINGS.iter().any(|end| name.ends_with(end))
}

/// What could be a path in a command's arguments: each of them, and the words of a shell's line or an option's value.
pub fn words(arguments: &[String]) -> impl Iterator<Item = &str> {
    let parts = arguments.iter().flat_map(|text| text.split(|c: char| c.is_whitespace() || "=;|&<>(),'\"".contains(c)));
    arguments.iter().map(String::as_str).chain(parts).filter(|word| !word.is_empty())
}

/// The folders that a compiler's options name.
pub fn include_folders(arguments: &[String]) -> Vec<&str> {
    let words: Vec<&str> = arguments.iter().flat_map(|text| text.split_whitespace()).collect();
    let joined = words.iter().filter_map(|word| word.strip_prefix("-I").or(word.strip_prefix("+incdir+")));
    joined
        .chain(words.windows(2).filter(|pair| pair[0] == "-I").map(|pair| pair[1]))
        .filter(|it| !it.is_empty())
        .collect()
}

fn references(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    for found in REFERENCE.iter().flat_map(|pattern| pattern.captures_iter(text)) {
        let part = |name: &str| found.name(name).map_or("", |it| it.as_str());
        names.extend([part("quoted"), part("bare")].into_iter().filter(|name| !name.is_empty()).map(String::from));
        let members = part("members").split([',', ' ']).map(|member| format!("{}.{member}", part("package")));
        for module in part("modules").split([',', ' ']).chain([part("package")]).map(String::from).chain(members) {
            let path = module.trim_matches('.').replace('.', "/");
            names
                .extend([".py", "/__init__.py"].into_iter().filter(|_| !path.is_empty()).map(|end| path.clone() + end));
        }
    }
    names
}

/// Empty for what is no source.
pub fn source_text(path: &Path) -> String {
    let is_small = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MOST_BYTES);
    let bytes = is_small.then(|| std::fs::read(path).ok()).flatten().filter(|bytes| !bytes.contains(&0));
    bytes.map_or(String::new(), |bytes| decode(&bytes))
}

/// Collects the files that exist among those which some sources read, however deep.
#[derive(Default)]
pub struct Includes {
    /// Where a relative name is looked for, beside the folder of the file that has it.
    pub folders: Vec<PathBuf>,
    pub found: IndexSet<PathBuf>,
}

impl Includes {
    /// Adds a file, if it is one, and all that it reads.
    pub fn add(&mut self, path: PathBuf) {
        let mut waiting = vec![path];
        while let Some(path) = waiting.pop().filter(|_| self.found.len() < MOST_FILES) {
            let is_system = |path: &PathBuf| ["/proc", "/sys", "/dev"].iter().any(|root| path.starts_with(root));
            let Some(real) = path.is_file().then(|| path.canonicalize().ok()).flatten().filter(|it| !is_system(it))
            else {
                continue;
            };
            // A link may be turned to another file, so it is kept as it was named.
            if self.found.insert(if path.components().any(|part| part.as_os_str() == "..") {
                real
            } else {
                path.clone()
            }) {
                waiting.extend(self.candidates(&source_text(&path), path.parent()));
            }
        }
    }

    /// Adds what a text reads by a whole path or through `folders`.
    pub fn add_read_by(&mut self, text: &str) {
        self.candidates(text, None).into_iter().for_each(|path| self.add(path));
    }

    fn candidates(&self, text: &str, own_folder: Option<&Path>) -> Vec<PathBuf> {
        let place = |name: String| {
            let folders = own_folder.into_iter().chain(self.folders.iter().map(PathBuf::as_path));
            let whole = Some(PathBuf::from(&name)).filter(|path| path.is_absolute());
            whole.or_else(|| folders.map(|folder| folder.join(&name)).find(|path| path.is_file()))
        };
        references(text).into_iter().filter_map(place).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_imports_and_sourced_scripts_are_followed() {
        let folder = tempfile::tempdir().unwrap();
        let files = [
            ("run.py", "import os, helper\nfrom tools import flow"),
            ("helper.py", "import run"),
            ("tools/flow.py", ""),
            ("top.v", "`include \"a.vh\"\ninitial $readmemh(\"rom.hex\", rom);"),
            ("inc/a.vh", "`include \"../top.v\""),
            ("rom.hex", "00"),
            ("unread.vh", ""),
        ];
        for (name, text) in files {
            std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let mut includes = Includes { folders: vec![folder.path().join("inc")], ..Includes::default() };
        ["run.py", "top.v", "absent.v"].into_iter().for_each(|name| includes.add(folder.path().join(name)));
        let expected: IndexSet<PathBuf> = files[..6].iter().map(|(name, _)| folder.path().join(name)).collect();
        assert_eq!(includes.found, expected);
    }
}
