fn main() -> std::process::ExitCode {
    provscope::cli::exit_status(provscope::tui::main())
}
