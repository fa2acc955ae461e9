package input

import (
	"slices"
	"strings"

	"example.com/drover/blocks"
	"example.com/drover/blocks/files"
	"example.com/drover/runtime/task"
)

// A storedSplit is a split without what its documents' files share.
type storedSplit struct {
	plainSplit
	// Root, joined with its name, is the location of a file that has none.
	Root files.Location `cbor:"30,keyasint,omitzero"`
	// Blocks has those of the files on dfs:// that have none.
	Blocks *blocks.List `cbor:"31,keyasint,omitempty"`
}

type plainSplit Split

// packed returns a split as it is stored.
func (s Split) packed() storedSplit {
	stored := storedSplit{plainSplit: plainSplit(s)}
	stored.Documents = slices.Clone(s.Documents)
	all := make([]files.File, 0, len(s.Documents))
	for i := range stored.Documents {
		d, first := &stored.Documents[i], len(all)
		all = append(all, d.Files...)
		if d.Files = all[first:]; d.Reason == "" {
			d.Blame = ""
		}
		for k := range d.Files {
			stored.pack(&d.Files[k])
		}
	}
	return stored
}

func (s *storedSplit) pack(f *files.File) {
	if f.At.Kind == files.DFS {
		if s.Blocks == nil {
			s.Blocks = new(blocks.List)
		}
		s.Blocks.Add(f.Blocks)
		f.Blocks = nil
	}
	root := f.At
	folder, named := strings.CutSuffix(root.Path, f.Name)
	if root.Path = folder; named && s.Root.Path == "" && strings.HasSuffix(folder, "/") {
		s.Root = root
	}
	if named && root == s.Root && f.Name != "" && folder != "" {
		f.At = files.Location{}
	}
}

// UnmarshalCBOR reads a split as it is stored.
func (s *Split) UnmarshalCBOR(data []byte) error {
	var stored storedSplit
	if err := task.Decode(data, &stored); err != nil {
		return err
	}
	*s = Split(stored.plainSplit)
	var packed []*files.File
	for _, d := range s.Documents {
		for k := range d.Files {
			f := &d.Files[k]
			if f.At.Path == "" && stored.Root.Path != "" {
				f.At = stored.Root.Join(f.Name)
			}
			if f.At.Kind == files.DFS && f.Blocks == nil {
				packed = append(packed, f)
			}
		}
	}
	if stored.Blocks == nil {
		return nil
	}
	refs, err := stored.Blocks.Files(len(packed))
	for i := range refs {
		packed[i].Blocks = &refs[i]
	}
	return err
}
