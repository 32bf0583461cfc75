fn main() -> std::process::ExitCode {
    provscope::commands::main()
}
