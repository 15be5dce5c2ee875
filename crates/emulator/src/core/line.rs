//! The serial line of lanes that hear and say different bytes, but as many, and at the same time.
//! The USART itself has one state for all lanes, and holds the first lane's bytes.

#[derive(Clone)]
pub struct Line<W> {
    /// The next byte is the last.
    pub incoming: Vec<W>,
    /// Bytes that may differ between lanes, each with its place among all that were sent.
    pub outgoing: Vec<(usize, W)>,
}
