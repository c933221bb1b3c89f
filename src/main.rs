fn main() -> std::process::ExitCode {
    anchorwatch::run()
}
