package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/namespace"
	"example.com/drover/coordinator/api"
	"example.com/drover/infra/testenv"
)

// routeRules has the status with which each route answers each kind of token. The request is about a
// job, file, function, secret or table of the owner, whose token has --code. The stranger and the
// coder have other prefixes, and only the coder has --code.
const routeRules = `
reader stranger coder owner admin
200 200 200 200 200  GET    /healthz
200 200 200 200 200  GET    /readyz
200 200 200 200 200  GET    /v1/session
200 403 403 403 200  GET    /metrics
200 403 403 403 200  GET    /v1/scale
200 403 403 403 200  GET    /v1/history
200 403 403 403 200  GET    /v1/disk
200 403 403 403 200  GET    /v1/cache
403 403 403 403 200  DELETE /v1/cache
200 403 200 200 200  GET    /v1/cluster
200 200 200 200 200  GET    /v1/warnings

403 403 403 403 200  GET    /v1/tokens
403 403 403 403 201  POST   /v1/tokens                     {"name":"x"}
403 403 403 403 200  DELETE /v1/tokens/{name}

200 200 200 200 200  GET    /v1/jobs
403 403 403 201 201  POST   /v1/jobs?wait=true             {"function":"copy","input":["dfs:///own/f"],"output":"dfs:///own/copy","overwrite":true}
403 200 200 200 200  DELETE /v1/jobs?all=true
200 404 404 200 200  GET    /v1/jobs/{id}
403 404 404 200 200  DELETE /v1/jobs/{id}
200 404 404 200 200  GET    /v1/jobs/{id}/spec
200 404 404 200 200  GET    /v1/jobs/{id}/events
200 404 404 200 200  GET    /v1/jobs/{id}/attempts
200 404 404 200 200  GET    /v1/jobs/{id}/logs
200 404 404 200 200  GET    /v1/jobs/{id}/rejects
403 404 404 409 409  POST   /v1/jobs/{id}/cancel
403 404 404 200 200  POST   /v1/jobs/{id}/resume
403 404 404 201 201  POST   /v1/jobs/{id}/rerun?wait=true

200 200 200 200 200  GET    /v1/functions
200 200 200 200 200  GET    /v1/functions/{name}
200 200 200 200 200  GET    /v1/functions/{name}/definition
403 403 403 201 201  POST   /v1/functions/{name}           {"function":"copy"}
403 403 403 200 200  POST   /v1/functions/{name}/pause
403 403 403 200 200  POST   /v1/functions/{name}/resume
403 403 403 200 200  POST   /v1/functions/{name}/rollback
403 403 403 200 200  DELETE /v1/functions/{name}

200 200 200 200 200  GET    /v1/secrets
403 403 403 200 200  PUT    /v1/secrets/{name}             value
403 404 404 200 200  DELETE /v1/secrets/{name}

200 403 403 200 200  GET    /v1/files/{path}
403 403 403 201 201  PUT    /v1/files/{path}?overwrite=true text
403 403 403 204 204  DELETE /v1/files/{path}
200 403 403 200 200  GET    /v1/list/{path}
200 403 403 200 200  GET    /v1/stat/{path}
200 403 403 200 200  GET    /v1/link?path=/own/f
200 403 403 200 200  GET    /v1/search/{path}?name=f
200 403 403 200 200  GET    /v1/zip/{path}
200 403 403 200 200  GET    /v1/merged/{path}
200 200 200 200 200  GET    /v1/trash
403 403 403 204 204  POST   /v1/move                       {"from":"/own/f","to":"/own/g","overwrite":true}

200 200 200 200 200  GET    /v1/dfs/layout
200 200 200 200 200  GET    /v1/dfs/root
200 403 403 200 200  GET    /v1/dfs/entry?path=/own/f
200 403 403 200 200  GET    /v1/dfs/entries?path=/own
200 403 403 200 200  GET    /v1/dfs/content?path=/own/f
200 403 403 200 200  GET    /v1/dfs/url?BLOCK
200 403 403 200 200  GET    /v1/dfs/object?BLOCK
403 403 403 403 200  POST   /v1/dfs/url?BLOCK
403 403 403 403 400  PUT    /v1/dfs/object?BLOCK
403 200 200 200 200  POST   /v1/dfs/leases
403 403 403 403 204  POST   /v1/dfs/lease                  {"action":"acquire","id":"upload-abc"}
403 403 403 204 204  POST   /v1/dfs/commit                 CHANGE
200 403 403 403 200  GET    /v1/dfs/health
403 403 403 403 200  POST   /v1/dfs/tend                   {}
403 403 403 403 200  POST   /v1/dfs/collect
403 403 403 403 422  POST   /v1/dfs/suspects               {}

200 200 200 200 200  GET    /v1/tables
200 403 403 200 200  GET    /v1/tables/{name}
403 403 403 409 409  PUT    /v1/tables/{name}
403 403 403 204 204  POST   /v1/tables/{name}/flush
403 403 403 204 204  PUT    /v1/tables/{name}/rows/{row}   {"columns":{"c":"1"}}
200 403 403 200 200  GET    /v1/tables/{name}/rows/{row}
200 403 403 200 200  GET    /v1/tables/{name}/rows
403 403 403 204 204  POST   /v1/tables/{name}/rows         {"row":"r","columns":{"c":"2"}}
403 403 403 204 204  DELETE /v1/tables/{name}/rows/{row}
400 403 403 400 400  GET    /v1/tables/{name}/channel
403 403 403 204 204  DELETE /v1/tables/{name}
403 403 403 409 409  POST   /v1/tables/{name}/restore
`

// belongings makes, or makes again, what the owner has under a route.
type belongings struct {
	service
	owner string
	job   string
}

func (b *belongings) call(method, path, body string) string {
	b.t.Helper()
	status, answer, err := fetch(method, b.url+path, b.owner, body)
	if err != nil || status >= 300 && status != http.StatusConflict {
		b.t.Fatalf("%s %s: %d %s %v", method, path, status, answer, err)
	}
	return answer
}

func (b *belongings) make(route string) {
	b.t.Helper()
	switch strings.Split(route+"/", "/")[2] {
	case "files", "move":
		b.call("PUT", "/v1/files/own/f?overwrite=true", "a\n")
	case "jobs":
		const failing = `{"function":"stream","options":{"mapper":"false"},"input":["dfs:///own/f"],"output":"dfs:///own/%d","max_attempts":1}`
		b.job = decodeJSON[api.Job](b.t, b.call("POST", "/v1/jobs?wait=true", fmt.Sprintf(failing, time.Now().UnixNano()))).ID
	case "functions":
		for range 2 {
			b.call("POST", "/v1/functions/x", `{"function":"copy","input":["dfs:///own/f"],"output":"dfs:///own/x","trigger":{"schedule":"0 0 29 2 *"}}`)
		}
	case "secrets":
		b.call("PUT", "/v1/secrets/x", "value")
	case "tables":
		b.call("PUT", "/v1/tables/x", "")
		b.call("PUT", "/v1/tables/x/rows/r", `{"columns":{"c":"1"}}`)
	}
}

func TestEveryRouteAgainstEveryToken(t *testing.T) {
	t.Parallel()
	s, _ := serve(t, "DROVER_READ_TOKEN=only-reads", "DROVER_STORES="+testenv.S3(t).Store("h1", "r1"), "DROVER_BLOCK_SIZE=128KiB")
	b := &belongings{service: s, owner: s.token("owner", "--code", "--write", "dfs:///own", "--write", "table://x")}
	others := []string{"--write", "dfs:///other", "--write", "table://other"}
	live := []string{"only-reads", s.token("stranger", others...), s.token("coder", append(others, "--code")...), b.owner, token}
	all := []string{"--code", "--write", "dfs:///", "--write", "table://"}
	dead := map[string]string{
		"no token": "", "a wrong token": "wrong", "a wrong token with the owner's name": b.owner + "A",
		"an expired token": s.token("expired", append(all, "--expires", "1ms")...), "a revoked token": s.token("revoked", all...),
	}
	s.ok("token", "revoke", "revoked")
	for _, kind := range []string{"files", "jobs", "functions", "secrets", "tables"} {
		b.make("/v1/" + kind)
	}
	b.call("PUT", "/v1/files/own/big", prose(1, 300_000))
	big := decodeJSON[dfs.FileInfo](t, b.call("GET", "/v1/stat/own/big", "")).Blocks[0]
	block := url.Values{"path": {"/own/big"}, "store": {big.Replicas[0].Store}, "key": {blocks.DataPrefix + big.ID}}.Encode()
	change := string(blocks.Marshal(namespace.Change{Ops: []namespace.Op{namespace.Copy("/own/big", "/own/twin", true)}}))

	type operation struct {
		Rule string `json:"x-access"`
	}
	routes := decodeJSON[struct {
		Paths map[string]map[string]operation
	}](t, s.request("GET", "/openapi.json", "")).Paths
	head, rows, _ := strings.Cut(strings.TrimSpace(routeRules), "\n")
	for row := range strings.Lines(strings.ReplaceAll(rows, "\n\n", "\n")) {
		cells := append(strings.Fields(row), "")
		wanted, method, target, body := cells[:len(live)], cells[len(live)], cells[len(live)+1], strings.Replace(cells[len(live)+2], "CHANGE", change, 1)
		route, _, _ := strings.Cut(target, "?")
		rule := routes[route][strings.ToLower(method)].Rule
		if delete(routes[route], strings.ToLower(method)); rule == "" {
			t.Errorf("%s %s has no access rule, or is no route", method, route)
		}
		check := func(who, token, want string) int {
			path := strings.NewReplacer("{id}", b.job, "{name}", "x", "{path}", "own/f", "{row}", "r", "BLOCK", block).Replace(target)
			status, answer, err := fetch(method, s.url+path, token, body)
			if err != nil || fmt.Sprint(status) != want {
				t.Errorf("%s %s with %s: %d, want %s: %.200s %v", method, target, who, status, want, answer, err)
			}
			return status
		}
		for who, token := range dead {
			if rule == "open" {
				check(who, token, "200")
			} else {
				check(who, token, "401")
			}
		}
		for i, who := range strings.Fields(head) {
			if check("the token of the "+who, live[i], wanted[i]) < 300 && method != "GET" {
				b.make(route)
			}
		}
	}
	for route, methods := range routes {
		for method := range methods {
			t.Errorf("%s %s is not in routeRules", strings.ToUpper(method), route)
		}
	}
}
