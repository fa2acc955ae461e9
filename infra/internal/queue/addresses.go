package queue

import "strings"

// Addresses returns the servers' HOST:PORT, both those given and those discovered.
func (c *Conn) Addresses() (addresses []string) {
	for _, server := range c.nats.Servers() { // without credentials
		_, address, _ := strings.Cut(server, "://")
		addresses = append(addresses, address)
	}
	return addresses
}
