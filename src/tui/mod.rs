pub fn main() -> anyhow::Result<std::process::ExitCode> {
    anyhow::bail!("the viewer is not built yet")
}
