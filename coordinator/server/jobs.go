package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"example.com/drover/blocks/files"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/internal/access"
	"example.com/drover/coordinator/spec"
)

// maxSpec is the size limit of a posted spec.
const maxSpec = 1 << 20

// The library sees the parameters of an embedded struct only if it is exported.

// JobParam names a job in a path.
type JobParam struct {
	ID string `path:"id"`
}

// PageParams ask for a page of a list.
type PageParams struct {
	After string `query:"after" doc:"The next of the page before."`
	Limit int    `query:"limit" minimum:"0" doc:"The most items wanted. A page may hold fewer."`
}

// WaitParam asks for a job's last status.
type WaitParam struct {
	Wait bool `query:"wait" doc:"Answer once the job has ended."`
}

// KeyParam makes a request that starts a job safe to repeat.
type KeyParam struct {
	Key string `header:"Idempotency-Key" maxLength:"256" doc:"Submitting again with the same key returns the same job."`
}

type submission struct {
	WaitParam
	KeyParam
	RawBody []byte
}

func (s *server) jobRoutes(routes huma.API) {
	submit := access.AnyToken.On(post("submit-job", "/v1/jobs", "Start a job"))
	submit.DefaultStatus, submit.MaxBodyBytes = http.StatusCreated, maxSpec
	huma.Register(routes, submit, s.submit)
	takesSpec(routes, submit, reflect.TypeFor[api.Spec]())
	s.historyRoutes(routes)

	huma.Register(routes, access.AnyToken.On(get("list-jobs", "/v1/jobs", "List jobs, newest first")), s.find)
	huma.Register(routes, access.AnyToken.On(get("get-job", "/v1/jobs/{id}", "Get a job's status")),
		func(ctx context.Context, in *struct {
			JobParam
			WaitParam
		}) (*reply[api.Job], error) {
			if in.Wait {
				return answer(s.wait(ctx, in.ID))
			}
			return answer(s.Service.Job(ctx, in.ID))
		})
	action(routes, "cancel", "Stop a job, and keep its finished work", s.Service.Cancel)
	action(routes, "resume", "Continue a failed or cancelled job", s.Service.Resume)
	list(routes, "attempts", "List a job's attempts", s.Service.Attempts)
	huma.Register(routes, access.AnyToken.On(get("list-logs", "/v1/jobs/{id}/logs", "List the attempts that logged something or failed")), s.logs)
	list(routes, "rejects", "List the records and files that a job rejected", s.Service.Rejects)
	s.eventRoute(routes)
}

func (s *server) logs(ctx context.Context, in *struct {
	JobParam
	PageParams
	Only api.LogGroup `query:"only" enum:"failed,running,other" doc:"Failed includes fatal, starved, stalled and lost."`
}) (*reply[api.List[api.Log]], error) {
	if finder, ok := s.Service.(api.LogFinder); ok {
		return answerList(finder.FindLogs(ctx, in.ID, in.Only, api.Page(in.PageParams)))
	}
	list, err := s.Service.Logs(ctx, in.ID, api.Page(in.PageParams))
	list.Items = slices.DeleteFunc(list.Items, func(log api.Log) bool { return !in.Only.Has(log.Outcome) })
	return answerList(list, err)
}

func (s *server) submit(ctx context.Context, in *submission) (*reply[api.Job], error) {
	parsed, err := spec.Parse(s.Functions, in.RawBody)
	return s.start(ctx, parsed, in.Key, in.Wait, err)
}

// start submits a spec that has come over HTTP, unless reading it has failed.
func (s *server) start(ctx context.Context, parsed api.Spec, key string, wait bool, err error) (*reply[api.Job], error) {
	if err == nil {
		parsed, err = s.remote(access.From(ctx), parsed, key)
	}
	if err != nil {
		return nil, Problem(err)
	}
	job, err := s.Service.Submit(ctx, parsed, key)
	if err == nil {
		access.Note(ctx, "job", job.ID, "outputs", job.Outputs)
	}
	if err == nil && wait {
		job, err = s.wait(ctx, job.ID)
	}
	return answer(job, err)
}

// remote refuses a spec that names the server's own files. What one prints without a
// transfer gets a transfer of its own, so that it is kept, and freed, as any client's result is.
func (s *server) remote(by *access.Caller, given api.Spec, key string) (api.Spec, error) {
	prints := false
	rest, _ := spec.Relocate(s.Functions, given, func(m spec.Mention) (string, error) {
		if given.Transfer == nil && m.Role == spec.Output && m.Location == files.Stdout {
			prints = true
			return "", nil
		}
		return m.Location, nil
	})
	if !prints {
		return given, spec.Remote(s.Functions, given)
	}
	sum := sha256.Sum256([]byte(cmp.Or(key, rand.Text())))
	given.Transfer = &api.Transfer{Key: access.TransferPrefix(by.Name) + hex.EncodeToString(sum[:16])}
	return given, spec.Remote(s.Functions, rest)
}

// wait gives the cause if the request is ended first, as by the end of its token.
func (s *server) wait(ctx context.Context, id string) (api.Job, error) {
	job, err := api.Wait(ctx, s.Service, id)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return job, err
}

func action(routes huma.API, name, summary string, do func(context.Context, string) (api.Job, error)) {
	huma.Register(routes, access.AnyToken.On(post(name+"-job", "/v1/jobs/{id}/"+name, summary)),
		func(ctx context.Context, in *JobParam) (*reply[api.Job], error) { return answer(do(ctx, in.ID)) })
}

func list[T any](routes huma.API, name, summary string, page func(context.Context, string, api.Page) (api.List[T], error)) {
	huma.Register(routes, access.AnyToken.On(get("list-"+name, "/v1/jobs/{id}/"+name, summary)),
		func(ctx context.Context, in *struct {
			JobParam
			PageParams
		}) (*reply[api.List[T]], error) {
			return answerList(page(ctx, in.ID, api.Page(in.PageParams)))
		})
}

// answerList sends an empty page as [], never as null.
func answerList[T any](page api.List[T], err error) (*reply[api.List[T]], error) {
	if page.Items == nil {
		page.Items = []T{}
	}
	return answer(page, err)
}
