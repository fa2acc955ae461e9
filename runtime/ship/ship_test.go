package ship

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/drover/blocks/files"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/testenv/inputs"
	"example.com/drover/infra/testenv/places"
	"example.com/drover/runtime/internal/versioned"
)

type contents = map[string]string

// tarred makes an archive of files that hold their own names, and of links.
func tarred(p *places.Place, headers ...tar.Header) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, h := range headers {
		if h.Mode = 0o755; h.Linkname == "" {
			h.Size = int64(len(h.Name))
		}
		p.Must(w.WriteHeader(&h))
		_, err := io.WriteString(w, h.Name[:h.Size])
		p.Must(err)
	}
	p.Must(w.Close())
	return out.String()
}

func deliver(t *testing.T, p *places.Place, depot *Depot, c Cargo) (dir, identity string, err error) {
	c.Job, dir = "job", t.TempDir()
	b, identity, err := Pin(t.Context(), p.Access, c)
	p.Must(err)
	release, err := depot.Deliver(t.Context(), b, dir, func() {})
	release()
	return dir, identity, err
}

func TestShipments(t *testing.T) {
	places.Each(t, func(t *testing.T, p *places.Place) {
		var zipped bytes.Buffer
		w := zip.NewWriter(&zipped)
		f, _ := w.Create(`d\z`)
		_, err := io.WriteString(f, "zip")
		p.Must(errors.Join(err, w.Close()))
		large := strings.Repeat("x", copyBytes+1)
		p.Write(contents{"m.py": "map", "c#": "sharp", "lib/.rc": "rc", "lib/d/large": large, "z.zip": strings.Repeat("# a script\n", 100) + zipped.String(), "jar": zipped.String(), "env": inputs.Gzipped(tarred(p,
			tar.Header{Name: "./bin/py"},
			tar.Header{Name: "bin/soft", Typeflag: tar.TypeSymlink, Linkname: "py"},
			tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: "./bin/py"},
		))})
		depot := NewDepot(p.Access, t.TempDir())
		cargo := Cargo{Files: []string{p.URL("m.py"), p.URL("m.py#x/y"), p.URL("c#"), p.URL("lib")}, Archives: []string{p.URL("env"), p.URL("z.zip"), p.URL("jar")}}
		p.Must(Check(t.Context(), p.Access, cargo))
		identities := map[string]bool{}
		for range 2 {
			dir, identity, err := deliver(t, p, depot, cargo)
			p.Must(err)
			identities[identity] = true
			for name, want := range (contents{"m.py": "map", "x/y": "map", "c#": "sharp", "lib/.rc": "rc", "lib/d/large": large, "env/bin/soft": "./bin/py", "env/hard": "./bin/py", "z.zip/d/z": "zip", "jar/d/z": "zip"}) {
				if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
					t.Errorf("%s: %.20q, %v", name, got, err)
				}
			}
			p.Must(os.WriteFile(filepath.Join(dir, "m.py"), []byte("spoilt"), 0o600))
		}
		if kept, _ := os.ReadDir(depot.dir); len(kept) != 1 || len(identities) != 1 {
			t.Errorf("%d copies, %d identities", len(kept), len(identities))
		}
		p.Write(contents{"lib/.rc": "RC"})
		if _, identity, _ := Pin(t.Context(), p.Access, Cargo{Job: "next", Files: cargo.Files, Archives: cargo.Archives}); identities[identity] {
			t.Error("an edit left the identity as it was")
		}
	})
}

func TestBadCargo(t *testing.T) {
	p := places.New(t, files.Local, 1)
	outside := t.TempDir()
	p.Write(contents{
		"a": "", "d/a": "", "cut.tgz": inputs.Gzipped(tarred(p, tar.Header{Name: "a"}))[:30], "text.zip": "text",
		"up.tar":   tarred(p, tar.Header{Name: "../a"}),
		"link.tar": tarred(p, tar.Header{Name: "l", Typeflag: tar.TypeSymlink, Linkname: outside}, tar.Header{Name: "l/a"}),
	})
	for want, c := range map[string]Cargo{
		"does not exist":  {Files: []string{p.URL("absent#a")}},
		"both be shipped": {Files: []string{p.URL("a"), p.URL("d/a")}},
		"not a name":      {Files: []string{p.URL("a#../a")}},
		"is not a zip":    {Archives: []string{p.URL("a")}},
	} {
		if err := Check(t.Context(), p.Access, c); !files.IsRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", want, err)
		}
	}
	depot := NewDepot(p.Access, t.TempDir())
	for _, name := range []string{"cut.tgz", "text.zip", "up.tar", "link.tar"} {
		if _, _, err := deliver(t, p, depot, Cargo{Archives: []string{p.URL(name)}}); !mr.IsFatal(err) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, dir := range []string{outside, depot.dir} {
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("%s holds %v", dir, left)
		}
	}
}

func TestTheDepotIsBounded(t *testing.T) {
	p := places.New(t, files.Local, 1)
	depot := NewDepot(p.Access, t.TempDir())
	for i := range keptShipments + 3 {
		p.Write(contents{"a": strings.Repeat("x", i)})
		_, _, err := deliver(t, p, depot, Cargo{Files: []string{p.URL("a")}})
		p.Must(err)
	}
	if kept, _ := os.ReadDir(depot.dir); len(kept) != keptShipments {
		t.Errorf("%d shipments are kept", len(kept))
	}
}

func TestGoldenShipment(t *testing.T) {
	page := []files.File{{Name: "\xff", Size: 1, Modified: 2, Inode: 3}}
	got := versioned.Encode(shipment{"i", []parcel{{Name: "n", Folder: true, Archive: true, Files: page}}})
	if hex.EncodeToString(got) != "a2010102a20161690281a401616e02f503f50481a40261ff030104020503" {
		t.Errorf("a shipment is written as %x", got)
	}
}
