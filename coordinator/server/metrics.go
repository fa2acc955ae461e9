package server

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/autoscale"
	"example.com/drover/coordinator/internal/access"
)

func requestCounter() *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "drover_http_requests_total", Help: "Answered requests."}, []string{"code"})
}

func (s *server) metricsRoute(routes huma.API) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s.requests, clusterCollector{s.Service},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	handler := promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
	huma.Register(routes, access.Unscoped.On(get("get-metrics", "/metrics", "Get metrics in the Prometheus text format")),
		func(context.Context, *struct{}) (*huma.StreamResponse, error) {
			return &huma.StreamResponse{Body: func(c huma.Context) {
				r, w := humago.Unwrap(c)
				handler.ServeHTTP(w, r)
			}}, nil
		})
}

// A clusterCollector reads the cluster at each scrape. A standby reports only
// that it does not lead, so that sums over coordinators are right.
type clusterCollector struct{ service api.Service }

// Describe sends nothing, which lets the set of metrics vary.
func (clusterCollector) Describe(chan<- *prometheus.Desc) {}

func (cc clusterCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	c, err := cc.service.Cluster(ctx)
	m := metrics(out)
	m.gauge("leader", "1 if this coordinator leads.", one(err == nil), nil)
	if err != nil {
		return
	}
	m.queue(c.Queue)
	m.workers(c)
	m.gauge("files_damaged", "Files with too few good replicas, or none.", float64(c.Damage.Files), nil)
	m.gauge("files_lost", "Files that cannot be read.", float64(c.Damage.Lost), nil)
	for _, s := range c.Stores {
		labels := prometheus.Labels{"store": s.Name, "host": s.Host, "rack": s.Rack}
		m.gauge("store_up", "1 if the store answers, and is this cluster's.", one(s.Alive), labels)
		m.gauge("store_full", "1 if the store has no room for data.", one(s.Full), labels)
		m.gauge("store_bytes", "Bytes of blocks in the store.", float64(s.Bytes), labels)
	}
}

type metrics chan<- prometheus.Metric

func (m metrics) queue(q api.Queue) {
	m.gauge("jobs_active", "Jobs that have not ended.", float64(q.Jobs), nil)
	m.gauge("tasks_waiting", "Tasks that no worker has started.", float64(q.Waiting), nil)
	m.gauge("tasks_running", "Tasks that are running.", float64(q.Running), nil)
	m.gauge("task_seconds", "The recent mean time of a task.", q.TaskSeconds, nil)
	// Every series exists from the start, or a rate would miss its first step.
	for _, state := range []api.State{api.Succeeded, api.Failed, api.Cancelled} {
		m.send(prometheus.CounterValue, "jobs_total", "Ended jobs.", float64(q.Ended[state]), prometheus.Labels{"state": string(state)})
	}
	for _, outcome := range []string{"succeeded", "failed", "fatal", "starved", "stalled", "returned", "lost"} {
		m.send(prometheus.CounterValue, "attempts_total", "Ended attempts.", float64(q.Attempts[outcome]), prometheus.Labels{"outcome": outcome})
	}
}

func (m metrics) workers(c api.Cluster) {
	states, slots := map[string]int{"active": 0, "draining": 0, "resting": 0, "refused": 0}, 0
	for _, w := range c.Workers {
		states[w.State]++
		if w.State != "refused" {
			slots += w.Slots
		}
	}
	m.gauge("workers_lost", "Workers that fell silent in the last hour.", float64(len(c.Lost)), nil)
	for state, n := range states {
		m.gauge("workers", "Live workers.", float64(n), prometheus.Labels{"state": state})
	}
	m.gauge("slots", "Slots of the live workers.", float64(slots), nil)
	m.gauge("workers_wanted", "Workers that the autoscaling policy wants.", float64(autoscale.Want(c, autoscale.Pool{}).Wanted), nil)
	m.gauge("storeless_workers_wanted", "Workers wanted beyond those on hosts with a store.",
		float64(autoscale.Want(c, autoscale.Pool{Has: autoscale.Storeless}).Wanted), nil)
}

func (m metrics) gauge(name, help string, value float64, labels prometheus.Labels) {
	m.send(prometheus.GaugeValue, name, help, value, labels)
}

func (m metrics) send(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
	desc := prometheus.NewDesc("drover_"+name, help, nil, labels)
	metric, err := prometheus.NewConstMetric(desc, kind, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	m <- metric
}

func one(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
