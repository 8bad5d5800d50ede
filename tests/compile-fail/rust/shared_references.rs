// Shared memory cannot carry a reference to one thread's stack to another.
include!("../prelude.rs");

#[kernel]
fn case(mut tile: Shared<Option<&u8>, 4>) {
    let own = 1;
    publish(tile.write(Some(&own)));
}
