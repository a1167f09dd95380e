//! What a compiler made of each line of a kernel.

use std::fmt;

use lanework_ir::Remark;

/// What became of each line of a kernel in a device's best code, and why. It prints as a list of lines.
///
/// It tells of the code that nearly all groups run, and not of the slower copies for edges and faults.
#[derive(Clone, Debug)]
pub struct Explanation {
    heading: String,
    remarks: Vec<Remark>,
}

impl Explanation {
    /// For a runtime: remarks under a line that says which kernel was compiled for what.
    pub fn new(heading: impl Into<String>, mut remarks: Vec<Remark>) -> Self {
        remarks.sort_by_key(|remark| {
            (
                remark.location.file.clone(),
                remark.location.line,
                remark.kind as u8,
            )
        });
        let heading = heading.into();
        Self { heading, remarks }
    }

    /// The remarks, by file and line. Their kinds are for programs, and their words for people.
    pub fn remarks(&self) -> &[Remark] {
        &self.remarks
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.heading)?;
        for file in self
            .remarks
            .chunk_by(|a, b| a.location.file == b.location.file)
        {
            write!(f, "\n{}", file[0].location.file)?;
            for line in file.chunk_by(|a, b| a.location.line == b.location.line) {
                let mut number = line[0].location.line.to_string();
                for (i, Remark { kind, reason, .. }) in line.iter().enumerate() {
                    // Remarks on one line may differ only in their columns.
                    if !line[..i]
                        .iter()
                        .any(|r| r.kind == *kind && r.reason == *reason)
                    {
                        write!(f, "\n{number:>6}  {:13}  {reason}", kind.name())?;
                        number.clear();
                    }
                }
            }
        }
        Ok(())
    }
}
