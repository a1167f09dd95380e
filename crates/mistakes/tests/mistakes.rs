//! Each file in `cases` holds a mistake, at the line that ends in `// here`. The file beside it holds what rustc says.
//!
//! `TRYBUILD=overwrite` writes those again.

use std::fs;

#[test]
fn messages() {
    trybuild::TestCases::new().compile_fail("tests/cases/*.rs");
}

#[test]
fn the_first_error_is_at_the_mistake_and_in_the_users_words() {
    let mut count = 0;
    for entry in fs::read_dir("tests/cases").unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let source = fs::read_to_string(&path).unwrap();
        let line = 1 + source
            .lines()
            .position(|line| line.ends_with("// here"))
            .unwrap();
        let messages = fs::read_to_string(path.with_extension("stderr")).unwrap();
        let first = messages
            .split("\n\n")
            .find(|message| message.starts_with("error"))
            .unwrap();
        let place = first.lines().find(|line| line.contains("-->")).unwrap();
        assert!(place.contains(&format!(".rs:{line}:")), "{first}");
        assert!(!first.lines().next().unwrap().contains("__"), "{first}");
        count += 1;
    }
    assert!(count >= 30);
}
