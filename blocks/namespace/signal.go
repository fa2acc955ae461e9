package namespace

// Committed returns a channel that is closed by this process's next commit. Those
// of other processes are found only by reading the root again.
func (n *Namespace) Committed() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.committed == nil {
		n.committed = make(chan struct{})
	}
	return n.committed
}
