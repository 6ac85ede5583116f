//! Prints the address of each node that the default `kdtree` problem visits, for another simulator to replay.

use socsweep_model::workloads::kdtree::filter::pass;
use socsweep_model::workloads::kdtree::tree::{Tree, clustered_points};

fn main() {
    let (points, centres) = clustered_points(1 << 20, 128, 0.1, 1);
    let addresses: Vec<String> =
        pass(&Tree::build(points), &centres).visited.iter().map(|&node| Tree::address(node).to_string()).collect();
    println!("{}", addresses.join("\n"));
}
