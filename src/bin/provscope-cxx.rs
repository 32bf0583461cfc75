use provscope::commands::cc::{Language, as_one_word};

fn main() -> std::process::ExitCode {
    as_one_word(Language::Cxx)
}
