fn main() {
    // `sqlx::migrate!` embeds this folder, but cannot tell Cargo about a new file in it.
    println!("cargo:rerun-if-changed=migrations");
}
