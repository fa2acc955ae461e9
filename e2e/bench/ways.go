package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"example.com/drover/infra/testenv"
)

const waysSize = 64 * mib

var waysGroup = group{
	name: "ways", title: "Every function, every way in", once: true,
	columns: []string{
		"Function", "embedded, local", "embedded, dfs", "embedded, s3", "serve, local", "serve, dfs", "HTTP, dfs",
		"cluster, local", "cluster, dfs", "cluster, s3", "hadoop, dfs",
	},
	cases: []benchCase{
		onGenerated(linecount, text, waysSize),
		onGenerated(wordcount, text, waysSize),
		onGenerated(grepFor("Q[a-z][0-9]"), text, waysSize),
		onGenerated(sorting, records, waysSize),
		onGenerated(job{function: "copy", ordered: true}, records, waysSize),
		onGenerated(aggregate, sales, waysSize),
		{"join", func(b *bench) {
			j := job{function: "join", header: true, options: map[string]any{"on": []string{"store"}}}
			everyWay(b, b.sized("join", waysSize), j, b.input(sales, waysSize), b.towns())
		}},
		onGenerated(job{function: "backlinks"}, links, waysSize/4),
		onGenerated(pagerank, links, waysSize/16),
		onGenerated(streaming("cat", "cat"), records, waysSize),
		{"go", func(b *bench) {
			u := b.ways().embedded
			j := u.starter()
			u.run(j.args(b.path("out"), b.exactInput(text, mib))...) // fills Go's build cache
			everyWay(b, b.sized("from `drover new`", waysSize), j, b.input(text, waysSize))
		}},
		{"each", func(b *bench) {
			archive := b.archive(b.number(40))
			j := job{function: "each", options: map[string]any{"command": "cksum <{in} >{out}", "ext": "txt"}}
			everyWay(b, fmt.Sprintf("each, %d files", len(files(archive))), j, archive)
		}},
		{"tiff2pdf", func(b *bench) {
			archive := b.archive(b.number(40))
			everyWay(b, fmt.Sprintf("tiff2pdf, %d pages", len(files(archive))), tiff2pdf, archive)
		}},
	},
}

func onGenerated(j job, k kind, full int64) benchCase {
	return benchCase{j.function, func(b *bench) { everyWay(b, b.sized(j.function, full), j, b.input(k, full)) }}
}

// towns is a table with a row for each store in sales.
func (b *bench) towns() string {
	return b.kept("towns.csv", func(path string) {
		rows := []byte("store,town\n")
		for i := range shops {
			rows = fmt.Appendf(rows, "s%05d,town %d\n", i, i%300)
		}
		b.must(os.WriteFile(path, rows, 0o666))
	})
}

// ways are the users and servers that the group shares.
type ways struct {
	embedded, serve, cluster user
	s3                       bucket
}

func (b *bench) ways() ways {
	return shared(b.current, "ways", func(b *bench) ways {
		server := testenv.MinIO(b, 1)
		w := ways{b.embedded(server.Env()...), b.serve(), b.cluster(shape{env: server.Env()}).user, b.bucket(server)}
		w.embedded.run(linecount.args(b.path("out"), b.exactInput(text, mib))...) // sets up the data folder
		return w
	})
}

// everyWay prints one row. Every result must equal the first. Putting inputs in
// dfs:// and s3:// is not timed; a server's transfer of local files is.
func everyWay(b *bench, label string, j job, inputs ...string) {
	w := b.ways()
	at := func(put func(string) string) (locations []string) {
		for _, input := range inputs {
			locations = append(locations, put(input))
		}
		return locations
	}
	local := func(u user) func() result { return func() result { return u.local(j, inputs...) } }
	dfs := func(u user) func() result { return func() result { return u.dfs(j, at(u.put)...) } }
	s3 := func(u user) func() result { return func() result { return w.s3.run(u, j, at(w.s3.put)...) } }
	var posted, hadoop func() result
	if !filepath.IsAbs(j.function) { // only the command line builds Go functions
		posted = func() result {
			inputs := at(w.serve.put)
			return w.serve.intoDFS(j, func(output string) cost {
				c, _ := w.serve.post(j.spec(output, inputs...))
				return c
			})
		}
	}
	if j.function == "stream" {
		hadoop = func() result {
			inputs := at(w.cluster.put)
			return w.cluster.intoDFS(j, func(output string) cost {
				return w.cluster.run("hadoop", "jar", "hadoop-streaming.jar", "-mapper", "cat", "-reducer", "cat",
					"-input", strings.TrimPrefix(inputs[0], "dfs://"), "-output", strings.TrimPrefix(output, "dfs://"))
			})
		}
	}

	first := local(w.embedded)()
	cells := []string{label, seconds(first.Wall)}
	for _, way := range []func() result{
		dfs(w.embedded), s3(w.embedded), local(w.serve), dfs(w.serve), posted, local(w.cluster), dfs(w.cluster), s3(w.cluster), hadoop,
	} {
		cell := ""
		if way != nil {
			if err := attempt(func() {
				r := way()
				b.agree(j, r, "one process on local files", first)
				cell = seconds(r.Wall)
			}); err != nil {
				cell = "**failed**"
				b.fail(fmt.Errorf("%s: %w", b.columns()[len(cells)], err))
			}
		}
		cells = append(cells, cell)
	}
	b.row(cells...)
}

// A bucket is what s3:// locations name, reached without Drover.
type bucket struct {
	b      *bench
	client *minio.Client
}

const bucketURL = "s3://" + testenv.Bucket + "/"

func (b *bench) bucket(server *testenv.S3Server) bucket {
	return bucket{b, try(minio.New(server.Addr, &minio.Options{
		Creds: credentials.NewStaticV4(testenv.AccessKey, testenv.SecretKey, ""), Region: "us-east-1",
	}))}
}

// put uploads a local file or folder, once, and returns its location.
func (s bucket) put(local string) string {
	key := "in/" + filepath.Base(local)
	return shared(s.b, bucketURL+key, func(b *bench) string {
		for _, file := range files(local) {
			try(s.client.FPutObject(b.ctx, testenv.Bucket, key+strings.TrimPrefix(file, local), file, minio.PutObjectOptions{}))
		}
		return bucketURL + key
	})
}

// run times a job from the command line with its output in the bucket.
func (s bucket) run(u user, j job, inputs ...string) (r result) {
	var prefix string
	r.cost = s.b.measure(func(int) cost {
		prefix = "out/" + uuid.NewString()
		return u.run(j.args(bucketURL+prefix, inputs...)...)
	})
	dir := s.b.TempDir()
	defer func() { _ = os.RemoveAll(dir) }()
	for object := range s.client.ListObjectsIter(s.b.ctx, testenv.Bucket, minio.ListObjectsOptions{Prefix: prefix + "/", Recursive: true}) {
		s.b.must(object.Err)
		s.b.must(s.client.FGetObject(s.b.ctx, testenv.Bucket, object.Key, filepath.Join(dir, object.Key), minio.GetObjectOptions{}))
	}
	r.digest = s.b.digest(dir, j.header)
	return r
}
