package each

import (
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"example.com/drover/functions/mr"
)

// paths names the files of one run. The plain ones are safe in any shell text.
type paths struct {
	in, plainIn   []string
	out, plainOut string

	folders int             // of inputs
	taken   map[string]bool // the plain names in the last of them
}

// prepare copies a document's files, since a command may change or remove them and
// they may be the user's originals. Joined makes one file of them all.
func prepare(dir string, d *mr.Document, joined bool) (p paths, err error) {
	p.out = filepath.Join(dir, "out", plain(path.Base(d.Name)))
	p.plainOut, err = p.out, os.Mkdir(filepath.Dir(p.out), 0o700)
	for i := 0; err == nil && i < len(d.Files); i++ {
		d.Advance(0, 0) // which shows progress
		source, failure := d.Local(i)
		if failure != nil {
			return p, rejection{failure} // the worker knows if a store was at fault
		}
		if i == 0 || !joined {
			err = p.add(dir, path.Base(d.Files[i].Name))
		}
		if err == nil {
			err = appendTo(p.in[len(p.in)-1], source)
		}
	}
	if err == nil {
		_, _ = d.Local(0) // which is the one to blame
	}
	return p, err
}

// add makes an empty input file. One whose name is taken begins a new folder.
func (p *paths) add(dir, name string) error {
	key := strings.ToLower(plain(name)) // some disks ignore case
	fresh := p.folders == 0 || p.taken[key]
	if fresh {
		p.folders, p.taken = p.folders+1, map[string]bool{}
	}
	number := strconv.Itoa(p.folders)
	in, alias := filepath.Join(dir, "in"+number, name), filepath.Join(dir, "alias"+number, plain(name))
	if p.taken[key], p.in, p.plainIn = true, append(p.in, in), append(p.plainIn, alias); fresh {
		if err := errors.Join(os.Mkdir(filepath.Dir(in), 0o700), os.Mkdir(filepath.Dir(alias), 0o700)); err != nil {
			return err
		}
	}
	return errors.Join(os.WriteFile(in, nil, 0o666), os.Link(in, alias))
}

// shorten makes the plain paths relative to the command's folder if the
// worker's own folder has an awkward name, as "Application Support" is.
func (p *paths) shorten(from string) (err error) {
	names := []*string{&p.plainOut}
	for i := range p.plainIn {
		names = append(names, &p.plainIn[i])
	}
	for _, name := range names {
		if err == nil && plain(*name) != *name {
			*name, err = filepath.Rel(from, *name)
		}
	}
	return err
}

// writeList writes the plain paths of the inputs to a file, one on each line.
func (p *paths) writeList(name string) error {
	return os.WriteFile(name, []byte(strings.Join(p.plainIn, "\n")+"\n"), 0o600)
}

func appendTo(name, source string) error {
	file, err := os.OpenFile(name, os.O_WRONLY, 0) // O_APPEND would keep the kernel from copying
	if err != nil {
		return err
	}
	if _, err = file.Seek(0, io.SeekEnd); err == nil {
		err = copyFrom(file, source)
	}
	return errors.Join(err, file.Close())
}

func copyFrom(w io.Writer, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return errors.Join(err, file.Close())
}
