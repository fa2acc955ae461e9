package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// SmallDisk returns a folder on a tmpfs of so many mebibytes. It is mounted in a
// namespace of its own, which other processes reach through /proc.
func SmallDisk(t T, mebibytes int) string {
	t.Helper()
	dir := t.TempDir()
	argv := func(then string) []string {
		return []string{Need(t, "unshare"), "-rm", "sh", "-c", fmt.Sprintf(`mount -t tmpfs -o size=%dm small "$0" && %s`, mebibytes, then), dir}
	}
	if trial := argv("true"); exec.Command(trial[0], trial[1:]...).Run() != nil {
		Unsupported(t, "a tmpfs in a user namespace")
	}
	p := newProcess(t, nil, nil, argv("echo mounted && exec sleep 3600")...)
	p.ready = func() bool { return strings.Contains(p.Log(), "mounted") }
	p.Start()
	return fmt.Sprintf("/proc/%d/root%s", p.Pid(), dir)
}

// Fill takes all the room that is left on a small disk, and returns the file that holds it.
func Fill(t T, disk string) string {
	t.Helper()
	f, err := os.OpenFile(filepath.Join(disk, "filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	for page := make([]byte, 4096); err == nil; {
		_, err = f.Write(page)
	}
	must(t, f.Close())
	return f.Name()
}
