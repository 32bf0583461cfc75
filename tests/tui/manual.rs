use provscope::tui::keys::BINDINGS;

use crate::harness::repo;

#[test]
fn the_manual_has_the_key_table() {
    let rows = BINDINGS
        .iter()
        .map(|binding| format!("| `{}` | {} |\n", binding.names().join("` `"), binding.help));
    let table = format!(
        "| Keys | Action |\n|---|---|\n{}\n",
        rows.collect::<String>()
    );
    let manual = std::fs::read_to_string(repo("docs/reference/viewer.md")).unwrap();
    assert!(
        manual.contains(&table),
        "docs/reference/viewer.md needs\n{table}"
    );
}

#[test]
fn no_key_has_two_meanings() {
    for (key, action) in BINDINGS.iter().flat_map(|binding| binding.keys) {
        assert_eq!(key.action(), Some(*action), "{key:?}");
    }
}
