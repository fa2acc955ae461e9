package mrtest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/runtime/executor"
)

// A host serves one attempt from memory.
type host struct {
	runner *runner
	fn     *mr.Function
	inputs map[string][][]byte // the runs of each stage that the task reads
	again  bool                // its rejects are not the job's
	split  split
	folder string

	piece    piece
	mu       sync.Mutex // guards read
	read     []piece
	at       int   // in the piece's text
	line     int64 // within the piece
	chunk    []byte
	document mr.DocumentInfo

	shared *executor.Broadcasts
	runs   map[int][]byte
	scans  map[pieceID][]uint8
	output []byte
}

func (h *host) run(a executor.Work) (counters map[string]int64, err error) {
	if h.folder, err = os.MkdirTemp("", "mrtest-"); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(h.folder) }()
	a.Scratch, a.Info.Dir = h.folder, filepath.Join(h.folder, "dir")
	if err := os.Mkdir(a.Info.Dir, 0o700); err != nil {
		return nil, err
	}
	for name, data := range h.runner.Files {
		if err := writeFile(filepath.Join(a.Info.Dir, name), data); err != nil {
			return nil, err
		}
	}
	if h.runner.Execute != nil {
		return h.runner.Execute(h.runner.Context, a, h)
	}
	a.Reserved = h.shared.Bytes()
	return executor.Run(h.runner.Context, h.fn, a, h)
}

func writeFile(path, data string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(data), 0o700)
}

func (h *host) NextPiece() (mr.Source, error) {
	if len(h.split.pieces) == 0 {
		return mr.Source{}, io.EOF
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.piece, h.split.pieces = h.split.pieces[0], h.split.pieces[1:]
	h.at, h.line, h.read = h.piece.start, 0, append(h.read, h.piece)
	h.piece.Pieces = len(h.read) + len(h.split.pieces)
	return h.piece.Source, nil
}

func (h *host) NextChunk(beyond bool) (mr.Chunk, error) {
	text := h.piece.text
	if !beyond {
		text = text[:h.piece.end]
	}
	if h.at >= len(text) {
		return mr.Chunk{}, io.EOF
	}
	lines := text[h.at:lineStart(text, h.at+cmp.Or(h.runner.ChunkSize, 64<<10))]
	h.chunk = append(slices.Grow(h.chunk[:0], len(lines)+driver.ChunkSlack), lines...)
	c := mr.Chunk{Data: h.chunk, Line: h.line, Offset: int64(h.at)}
	h.at += len(lines)
	h.line += int64(strings.Count(lines, "\n"))
	return c, nil
}

func (h *host) Head(n int) ([]byte, error) {
	return []byte(h.piece.text[:lineStart(h.piece.text, n)]), nil
}

func (h *host) Tail(n int) ([]byte, error) {
	p := &h.piece
	return []byte(p.text[lineStart(p.text, max(p.end-n, p.start)):p.end]), nil
}

func (h *host) ReadFileAt(i int, p []byte, offset int64) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.NewReader(h.runner.Inputs[h.read[i].id.file].Data).ReadAt(p, offset)
}

func (*host) Remote(string) driver.RemoteFile { return nil }

func (h *host) Transition(next []uint8) error {
	h.scans[h.piece.id] = slices.Clone(next)
	return nil
}

func (p piece) lineOfFile(line int64) int {
	return strings.Count(p.text[:p.start], "\n") + int(line) + 1
}

func (h *host) Position(i int, line int64) string {
	return fmt.Sprintf("%s line %d", h.read[i].Path, h.read[i].lineOfFile(line))
}

func (h *host) Reject(i int, line int64, record []byte, reason string) error {
	result := &h.runner.result
	if h.again {
		return nil
	}
	if len(result.Rejects) >= h.runner.MaxRejects {
		return mr.Fatal(fmt.Errorf("%s: %s", h.Position(i, line), reason))
	}
	result.Rejects = append(result.Rejects, Reject{h.read[i].Path, h.read[i].lineOfFile(line), string(record), reason})
	return nil
}

func (h *host) NextDocument() (mr.DocumentInfo, error) {
	if len(h.split.documents) == 0 {
		return mr.DocumentInfo{}, io.EOF
	}
	h.document, h.split.documents, h.output = h.split.documents[0], h.split.documents[1:], nil
	h.document.Companions, h.document.HadOCR = nil, len(h.runner.Earlier[h.document.Name].OCR) > 0
	for _, c := range h.split.rule.Companions {
		h.document.Companions = append(h.document.Companions, c.Ext)
	}
	return h.document, nil
}

func (h *host) DocumentFile(i int) (string, error) {
	if i == driver.Earlier {
		earlier, ok := h.runner.Earlier[h.document.Name]
		if !ok {
			return "", nil
		}
		path := filepath.Join(h.folder, "earlier")
		return path, writeFile(path, earlier.Data)
	}
	for _, f := range h.runner.Inputs {
		if f.Name == h.document.Files[i].Name {
			path := filepath.Join(h.folder, "input", f.Name)
			return path, writeFile(path, f.Data)
		}
	}
	return "", fmt.Errorf("%s: %w", h.document.Files[i].Name, os.ErrNotExist)
}

func (h *host) WriteDocument(p []byte) (int, error) { return len(p), h.WriteOutput(p) }

func (h *host) AdvanceDocument(int, float64) {}

func (h *host) FinishDocument(o driver.Outcome) error {
	result := &h.runner.result
	for i, path := range o.Companions {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		result.Documents[h.split.rule.CompanionName(h.document.Name, h.document.Companions[i])] = Document{Data: string(data)}
	}
	o.Companions = nil
	if o.Reason != "" {
		result.Rejects = append(result.Rejects, Reject{File: h.document.Files[o.File].Name, Reason: o.Reason})
	} else {
		result.Documents[h.document.Name] = Document{string(h.output), o}
	}
	return nil
}

func (h *host) OpenRun(stage string, i int) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(h.inputs[stage][i])), nil
}

func (h *host) WriteRun(partition int, p []byte) error {
	h.runs[partition] = append(h.runs[partition], p...)
	return nil
}

func (h *host) WriteOutput(p []byte) error {
	h.output = append(h.output, p...)
	return nil
}

func (h *host) Broadcasts() *executor.Broadcasts { return h.shared }

func (h *host) Log() io.Writer { return &h.runner.log }

type syncBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p...)
	return len(p), nil
}
