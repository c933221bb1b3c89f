#[derive(clap::Args)]
pub struct Arguments {}
pub async fn run(_: Arguments, _: tokio_util::sync::CancellationToken) -> anyhow::Result<std::process::ExitCode> {
    todo!()
}
