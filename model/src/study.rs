//! A bundled sweep, with the figures and tables that its paper draws from it.

/// Query parameters, as the chart and table routes of the API take them.
pub type Options = Vec<(&'static str, String)>;

#[derive(Debug, Clone)]
pub struct Study {
    /// The sweep file.
    pub sweep: &'static str,
    pub exhibits: Vec<Exhibit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExhibitKind {
    Figure,
    Table,
}

#[derive(Debug, Clone)]
pub struct Exhibit {
    /// The file name, without an extension.
    pub name: String,
    pub kind: ExhibitKind,
    pub options: Options,
}

impl Exhibit {
    pub fn figure(name: &str, options: &[(&'static str, &str)]) -> Self {
        let options = options.iter().map(|(key, value)| (*key, value.to_string())).collect();
        Self { name: name.into(), kind: ExhibitKind::Figure, options }
    }

    pub fn table(name: &str, options: &[(&'static str, &str)]) -> Self {
        Self { kind: ExhibitKind::Table, ..Self::figure(name, options) }
    }
}
