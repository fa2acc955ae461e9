package output

import (
	"context"

	"example.com/drover/blocks/files"
)

// readSuspects returns the outputs that "drover verify" has found changed. Such a file
// may have rotted with no sign in its times or recorded sum, so it must be read. The
// list is only a hint: a file that has been restored since is found sound. If it names
// the manifest, that has lines which are no entries, and they may be dropped.
func (p *Previous) readSuspects(ctx context.Context, at files.Location) (nameSet, error) {
	list, kind, err := p.system.View().Stat(ctx, at.Join(files.DamagedName))
	if err != nil || kind != files.Regular {
		return nil, err
	}
	r, err := p.system.Open(ctx, list, 0, list.Size)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	suspects := nameSet{}
	return suspects, readLines(r, list.At, func(line []byte) error {
		if name, _, err := outputOf(line); err == nil {
			suspects[name] = true
		}
		return nil
	})
}
