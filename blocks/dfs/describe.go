package dfs

import (
	"time"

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
			b.Replicas = append(b.Replicas, Replica{name, site.Host, site.Rack})
		}
		info.Blocks = append(info.Blocks, b)
	}
	return info
}
