package reader

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"sync"

	"example.com/drover/blocks/files"
	"example.com/drover/runtime/internal/scratch"
)

// So many small files are read at once, where each costs a round trip. A large one counts as several.
const (
	digestsAhead = 32
	bytesAhead   = 32 << 20
)

// A digest is the reading of one piece's whole file.
type digest struct {
	done sync.WaitGroup
	sum  string
	err  error
}

// digests reads the files of a split, some of them before their turn.
type digests struct {
	ctx   context.Context
	stop  context.CancelFunc
	begun []*digest // by piece
}

func (d *digests) close() {
	if d.stop != nil {
		d.stop()
	}
	for _, one := range d.begun {
		one.done.Wait()
	}
}

// digest returns the SHA-256 of a piece's file or, if the file itself is at fault, what is wrong with it.
func (r *Reader) digest(piece int) (sum, damage string, err error) {
	d := &r.digests
	if d.ctx == nil {
		d.ctx, d.stop = context.WithCancel(r.ctx)
	}
	var ahead int64
	for i := piece; i < min(piece+digestsAhead, len(r.Pieces)) && ahead < bytesAhead; i++ {
		f := r.Pieces[i].File
		if f.At.Kind == files.Local && i > piece { // the slots have a core each
			break
		}
		if ahead += f.Size; i < len(d.begun) {
			continue
		}
		one := new(digest)
		d.begun = append(d.begun, one)
		read := func() {
			h := sha256.New()
			if one.err = r.Access.Copy(d.ctx, io.MultiWriter(h, scratch.Progress(r.Progress)), f); one.err == nil {
				one.sum = hex.EncodeToString(h.Sum(nil))
			}
		}
		if f.At.Kind == files.Local {
			read()
		} else {
			one.done.Go(read)
		}
	}
	one := d.begun[piece]
	if one.done.Wait(); files.IsDamage(one.err) || files.IsRefusal(one.err) || errors.Is(one.err, files.ErrChanged) {
		return "", one.err.Error(), nil
	}
	return one.sum, "", one.err
}
