package dfs

import (
	"iter"
	"slices"
	"strings"
	"time"

	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
)

// FileInfo is a file or a folder as listings show it.
type FileInfo struct {
	Path     string    `json:"path" doc:"Such as dfs:///books/a.txt."`
	Name     string    `json:"name"`
	Type     string    `json:"type" enum:"file,folder"`
	Size     int64     `json:"size" doc:"For a folder, of all the files under it."`
	Files    int64     `json:"files,omitempty" doc:"Under a folder, at any depth."`
	Modified time.Time `json:"modified"`
	Replicas int       `json:"replicas,omitempty" doc:"How many a file should have."`
	Sum      string    `json:"sum,omitempty" doc:"The XXH3-128 of a file's bytes."`

	Available *int   `json:"available,omitempty" doc:"The good replicas of a file's worst block. Only the leading coordinator knows."`
	Damage    string `json:"damage,omitempty" enum:"lost,under-replicated,corrupt" doc:"Of a file, or the worst under a folder."`

	Blocks []FileBlock `json:"blocks,omitempty" doc:"Left out of listings."`
}

// A FileBlock is the part of a file that lies in one block.
type FileBlock struct {
	ID       string    `json:"id"`
	Offset   int64     `json:"offset" doc:"In the file."`
	Length   int64     `json:"length"`
	Packed   bool      `json:"packed,omitempty" doc:"The block also holds other files."`
	Replicas []Replica `json:"replicas" doc:"As of the last write or repair."`
}

// A Replica is one copy of a block.
type Replica struct {
	Store string `json:"store"`
	Host  string `json:"host"`
	Rack  string `json:"rack"`

	Missing bool `json:"missing,omitempty" doc:"Its store does not answer, or has no good copy."`
}

// Info describes an entry without its blocks.
func Info(e tree.Entry) FileInfo {
	info := FileInfo{Path: "dfs://" + e.Path, Name: e.Name(), Type: "folder", Size: e.Size(), Modified: e.Modified}
	if e.IsDir() {
		info.Files = e.Files()
	} else {
		info.Type, info.Replicas, info.Sum = "file", e.File.Replicas, e.File.Sum.String()
	}
	return info
}

// Describe is Info with the blocks and their replicas.
func (c *Client) Describe(e tree.Entry) FileInfo {
	info := Info(e)
	for _, extent := range e.File.Extents {
		b := FileBlock{ID: extent.Block.ID.String(), Offset: extent.At, Length: extent.Length, Packed: extent.Packed()}
		for _, name := range extent.Block.Stores {
			site, _ := c.Stores().Site(name)
			b.Replicas = append(b.Replicas, Replica{Store: name, Host: site.Host, Rack: site.Rack})
		}
		info.Blocks = append(info.Blocks, b)
	}
	return info
}

// Surveyed returns the description of an entry with what a survey, if there is one, says of it.
func (info FileInfo) Surveyed(e tree.Entry, s *namespace.Survey) FileInfo {
	if s == nil {
		return info
	}
	available, damage := s.Of(e)
	if info.Damage = damage; !e.IsDir() {
		info.Available = &available
	}
	for i, b := range info.Blocks {
		holders := s.Holders(e.File.Extents[i].Block)
		for j, r := range b.Replicas {
			b.Replicas[j].Missing = !slices.Contains(holders, r.Store)
		}
	}
	return info
}

// A Removal is one bin of the trash.
type Removal struct {
	Removed time.Time `json:"removed"`
	Path    string    `json:"path" doc:"The deepest that holds all that was removed."`
	InTrash string    `json:"in_trash" doc:"Where that is now."`
	Files   int64     `json:"files"`
	Size    int64     `json:"size"`
}

// RemovalOf describes a bin by its [Innermost] content.
func RemovalOf(bin, content tree.Entry) Removal {
	return Removal{namespace.Removed(bin), tree.URL(strings.TrimPrefix(content.Path, bin.Path)), tree.URL(content.Path), content.Files(), content.Size()}
}

// Innermost descends from a bin for as long as list shows just one way down. It reports whether list shows anything there.
func Innermost(bin tree.Entry, list func(dir tree.Entry) iter.Seq2[tree.Entry, error]) (_ tree.Entry, filled bool, _ error) {
	for e := bin; ; {
		var inside []tree.Entry
		for child, err := range list(e) {
			if inside, filled = append(inside, child), true; err != nil || len(inside) > 1 {
				return e, filled, err
			}
		}
		if len(inside) == 0 {
			return e, filled, nil
		}
		e = inside[0]
	}
}
