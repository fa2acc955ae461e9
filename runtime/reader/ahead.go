package reader

import (
	"slices"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/runtime/input"
	"example.com/drover/runtime/internal/text"
)

const (
	// piecesAhead is how many pieces are fetched before their turn.
	piecesAhead = 64
	// smallPiece is one that takes less time to send than to ask for.
	smallPiece = 256 << 10
	// pieceCost covers what is fetched with a piece: the end of its last line.
	pieceCost = 8 << 10
)

// A lookahead holds the pieces that are on their way.
type lookahead struct {
	room, largest int64 // bytes
	next          int   // piece
	begun         []*preload
	current       *preload
}

type preload struct {
	piece  int
	bytes  int64
	source *text.Source
	done   chan struct{}
	drop   func() // what has been fetched
}

// Prefetch begins to read the first of a split's documents or lines, within some bytes, and waits for
// them. From then on, small pieces are read ahead within a budget. If the task is early, and has yet to
// get its slot, so are larger ones; otherwise those are cheaper to stream.
func (r *Reader) Prefetch(bytes, budget int64, early bool) {
	if r.PrefetchDocuments(bytes); r.Binary || r.Digest || r.Lines > 0 {
		return
	}
	if r.ahead.room, r.ahead.largest = bytes, smallPiece; early {
		r.ahead.largest = max(bytes, smallPiece)
	}
	r.lookAhead()
	if r.ahead.room += budget - bytes; len(r.ahead.begun) > 0 {
		<-r.ahead.begun[0].done
	}
}

// lookAhead begins on further pieces.
func (r *Reader) lookAhead() {
	a := &r.ahead
	for ; a.largest > 0 && a.next < len(r.Pieces) && len(a.begun) < piecesAhead; a.next++ {
		p := r.Pieces[a.next]
		if p.Length == 0 || r.Scan && !p.Followed() || !r.remote(p) {
			continue
		}
		if p.Length+pieceCost > a.largest {
			p.Length = 0
		}
		if p.Length+pieceCost > a.room {
			return
		}
		next := &preload{piece: a.next, bytes: p.Length + pieceCost, source: new(*r.source(r.Pieces[a.next])), done: make(chan struct{})}
		a.begun, a.room = append(a.begun, next), a.room-next.bytes
		go func() {
			defer close(next.done)
			next.drop = next.source.Preload(p.Offset, p.Length)
		}()
	}
}

// remote reports whether reading a piece may take a round trip.
func (r *Reader) remote(p input.Piece) bool {
	if r.upstream == nil && p.File.At.Kind != files.DFS {
		return p.File.At.Kind != files.Local
	}
	return slices.ContainsFunc(r.Access.Stores.All(), func(site object.Site) bool { return !site.Folder })
}

// reach returns the source of a piece whose turn has come.
func (r *Reader) reach(piece int) (s *text.Source) {
	a := &r.ahead
	if p := a.current; p != nil {
		p.drop()
		a.current, a.room = nil, a.room+p.bytes
	}
	if len(a.begun) > 0 && a.begun[0].piece == piece {
		a.current, a.begun = a.begun[0], a.begun[1:]
		<-a.current.done
		s = a.current.source
	} else {
		s = r.source(r.Pieces[piece])
	}
	a.next = max(a.next, piece+1)
	r.lookAhead()
	return s
}
