fn main() -> std::process::ExitCode {
    provscope::commands::exit_status(provscope::commands::view::main())
}
