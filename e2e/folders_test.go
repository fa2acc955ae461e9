package e2e

import (
	"archive/zip"
	"io"
	"net/url"
	"strings"
	"testing"

	"example.com/drover/blocks/dfs"
	"example.com/drover/coordinator/api"
)

// zipListing lists an archive's names, each with its content.
func zipListing(t *testing.T, archive string) (listing string) {
	t.Helper()
	r, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	must(t, err)
	for _, f := range r.File {
		content, err := f.Open()
		must(t, err)
		data, err := io.ReadAll(content)
		must(t, err)
		listing += f.Name + "=" + string(data) + " "
	}
	return listing
}

func TestRoutesOfFolders(t *testing.T) {
	t.Parallel()
	s, _ := serve(t, "DROVER_READ_TOKEN=only-reads")
	admin, reader, ann := team{s.user, s.url, token}, team{s.user, s.url, "only-reads"}, s.team("ann")
	for _, name := range []string{"teams/ann/Log/a.log", "teams/ann/Log/deep/b.LOG", "teams/ann/.dot/c.log", "teams/ann/z.log", `teams/ann/..\up`, "teams/bob/" + private + ".log"} {
		s.request("PUT", "/v1/files/"+strings.ReplaceAll(name, `\`, "%5C"), name[len(name)-2:])
	}
	s.request("PUT", "/v1/files/teams/ann/empty/", "")

	t.Run("search", func(t *testing.T) {
		search := func(by team, query string) (found string) {
			for next, more := "", true; more; more = next != "" {
				page := decodeJSON[api.List[dfs.FileInfo]](t, by.gets(200, "GET", "/v1/search/?limit=1&"+query+"&after="+url.QueryEscape(next), ""))
				for _, f := range page.Items {
					found += strings.TrimPrefix(f.Path, "dfs:///teams/") + " "
				}
				next = page.Next
			}
			return found
		}
		same(t, search(ann, "name=log"), "ann/Log ann/Log/a.log ann/Log/deep/b.LOG ann/z.log ")
		same(t, search(ann, "name=c.log&all=true"), "ann/.dot/c.log ")
		same(t, search(admin, "name=.log"), "ann/Log/a.log ann/Log/deep/b.LOG ann/z.log bob/"+private+".log ")
		if got := ann.gets(200, "GET", "/v1/search/?name=log&after=teams/bob", ""); strings.Contains(got, private) {
			t.Errorf("a cursor leads into another's folder: %s", got)
		}
	})

	t.Run("zip", func(t *testing.T) {
		same(t, zipListing(t, ann.gets(200, "GET", "/v1/zip/teams/ann/Log", "")), "Log/a.log=og Log/deep/= Log/deep/b.LOG=OG ")
		all := zipListing(t, ann.gets(200, "GET", "/v1/zip/", ""))
		if strings.Contains(all, "bob") || !strings.Contains(all, "teams/ann/..%5Cup=up teams/ann/.dot/= ") || !strings.Contains(all, "teams/ann/empty/=") {
			t.Errorf("ann's archive of the root has %s", all)
		}
		link := decodeJSON[struct{ URL string }](t, ann.gets(200, "GET", "/v1/link?as=zip&path=teams/ann/Log", "")).URL
		nobody := team{s.user, s.url, ""}
		nobody.gets(200, "GET", link, "")
		nobody.gets(401, "GET", strings.Replace(link, "/zip/", "/merged/", 1), "")
	})

	t.Run("what a job prints", func(t *testing.T) {
		const query = `{"function": "sql", "options": {"query": "SELECT range AS n FROM range(3)"}, "output": "-"}`
		job := decodeJSON[api.Job](t, ann.gets(201, "POST", "/v1/jobs?wait=true", query))
		result := strings.TrimPrefix(job.Printed, "dfs://")
		same(t, ann.gets(200, "GET", "/v1/merged"+result, ""), "n\n0\n1\n2\n")
		reader.gets(403, "GET", "/v1/merged"+result, "")
		again := decodeJSON[api.Job](t, ann.gets(201, "POST", "/v1/jobs/"+job.ID+"/rerun?wait=true", ""))
		same(t, ann.gets(200, "GET", "/v1/merged"+strings.TrimPrefix(again.Printed, "dfs://"), ""), "n\n0\n1\n2\n")
		ann.gets(200, "DELETE", "/v1/jobs/"+job.ID, "")
		ann.gets(404, "GET", "/v1/merged"+result, "")
		ann.gets(400, "POST", "/v1/jobs", `{"function": "copy", "input": ["/no/such/file"], "output": "-"}`)

		s.ok("sql", "SELECT range % 2 AS k, range FROM range(4)", "--partition-by", "k", "-o", "dfs:///parted")
		if got := admin.gets(400, "GET", "/v1/merged/parted", ""); !strings.Contains(got, "would be lost") {
			t.Errorf("merging partitions: %s", got)
		}
	})

	t.Run("move and trash", func(t *testing.T) {
		ann.gets(409, "POST", "/v1/move", `{"from": "teams/ann/z.log", "to": "teams/ann/Log/a.log"}`)
		ann.gets(403, "POST", "/v1/move", `{"from": "teams/ann/z.log", "to": "teams/bob/z.log"}`)
		ann.gets(204, "DELETE", "/v1/files/teams/ann/z.log", "")
		s.request("DELETE", "/v1/files/teams/bob?recursive=true", "")
		s.request("DELETE", "/v1/files/teams?recursive=true", "")
		trash := func(by team, query string) api.List[dfs.Removal] {
			return decodeJSON[api.List[dfs.Removal]](t, by.gets(200, "GET", "/v1/trash"+query, ""))
		}
		first := trash(ann, "?limit=1")
		second := trash(ann, "?limit=1&after="+first.Next)
		if first.Items[0].Path != "dfs:///teams/ann" || second.Items[0].Path != "dfs:///teams/ann/z.log" || second.Next != "" || len(trash(admin, "").Items) != 3 {
			t.Fatalf("ann's trash is %+v and %+v", first, second)
		}
		ann.gets(204, "POST", "/v1/move", `{"from": "`+second.Items[0].InTrash+`", "to": "dfs:///teams/ann/z.log"}`)
		same(t, ann.gets(200, "GET", "/v1/files/teams/ann/z.log", ""), "og")
	})
}
