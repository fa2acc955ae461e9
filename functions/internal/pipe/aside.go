package pipe

import (
	"bytes"
	"syscall"

	"example.com/drover/functions/mr/driver"
	"example.com/drover/functions/mr/driver/pages"
)

// keep adds lines to a store. A long one goes to a scratch file, and takes
// no memory unless a search comes to read it.
func (m *mapping) keep(s *store, l Lines) error {
	if len(l.Data) < driver.Long {
		s.add(l)
		return nil
	}
	long, rest := l.cut(bytes.IndexByte(l.Data, '\n') + 1) // a chunk is read on only for its first line
	file, err := newSpool(m.t)
	if err != nil {
		return err
	}
	defer file.close()
	if _, err = file.Write(long.Data); err != nil {
		return err
	}
	if long.Data, err = syscall.Mmap(int(file.file.Fd()), 0, len(long.Data), syscall.PROT_READ, syscall.MAP_SHARED); err != nil {
		return err
	}
	long.aside, m.aside = true, append(m.aside, long.Data)
	if s.excerpt = append(s.excerpt, long); len(rest.Data) > 0 {
		s.add(rest)
	}
	return nil
}

func (m *mapping) dropAside() {
	for _, line := range m.aside {
		pages.Unmap(line)
	}
}
