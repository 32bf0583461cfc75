fn main() -> std::process::ExitCode {
    provscope::cli::main()
}
