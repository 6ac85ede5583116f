fn main() {
    println!("cargo:rerun-if-changed=../web/app");
    println!("cargo:rerun-if-changed=../web/vendor");
}
