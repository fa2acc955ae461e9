// Package settings reads what a process is told by its environment and flags.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"

	"example.com/drover/blocks"
	"example.com/drover/coordinator/api"
)

// Settings are set by DROVER_NAME or by --name, which wins.
type Settings struct {
	URL       string `env:"URL" help:"the server that clients use, or several separated by commas; none runs jobs in this process"`
	Token     string `env:"TOKEN" help:"the token that a server demands and clients send"`
	ReadToken string `env:"READ_TOKEN" help:"a second token, which allows only reading"`
	SecretKey string `env:"SECRET_KEY" help:"a long random text that encrypts secrets, equal on all coordinators and workers"`
	DataDir   string `env:"DATA_DIR" help:"embedded state, and a worker's scratch space (default: the user's data folder)"`
	Listen    string `env:"LISTEN" envDefault:"127.0.0.1:7070" help:"the coordinator's address"`
	TLSCert   string `env:"TLS_CERT" help:"the server's certificate file"`
	TLSKey    string `env:"TLS_KEY" help:"the server's key file"`
	TLSCA     string `env:"TLS_CA" help:"certificates that clients trust, beside the system's"`

	NATSURL      string `env:"NATS_URL" help:"JetStream's servers, separated by commas"`
	NATSCreds    string `env:"NATS_CREDS" help:"a NATS credentials file"`
	NATSCA       string `env:"NATS_CA" help:"certificates to trust for NATS"`
	NATSCert     string `env:"NATS_CERT" help:"this client's certificate file for NATS"`
	NATSKey      string `env:"NATS_KEY" help:"this client's key file for NATS"`
	NATSReplicas int    `env:"NATS_REPLICAS" help:"copies of each new stream (default: 3 in a NATS cluster, else 1)"`

	Stores        string        `env:"STORES" help:"the stores' URLs, separated by commas (default: one folder)"`
	Host          string        `env:"HOST" help:"which store is this process's own (default: the host name)"`
	BlockSize     api.Size      `env:"BLOCK_SIZE" help:"of new files (default: the server's, or 64MiB)"`
	Replicas      int           `env:"REPLICAS" help:"of new files; every store, if there are fewer (default: the server's, or 3)"`
	RepairAfter   time.Duration `env:"REPAIR_AFTER" envDefault:"1m" help:"how long a store may be silent before its replicas are made again"`
	ScrubInterval time.Duration `env:"SCRUB_INTERVAL" envDefault:"24h" help:"the rest between two readings of every replica"`

	S3RequesterPays bool   `env:"S3_REQUESTER_PAYS" help:"agree to pay for requests to s3:// buckets that ask it"`
	S3Encryption    string `env:"S3_ENCRYPTION" help:"of s3:// output: AES256, aws:kms or aws:kms:dsse (default: the bucket's own)"`
	S3KMSKey        string `env:"S3_KMS_KEY" help:"the KMS key of s3:// output; it implies aws:kms"`
	S3Addressing    string `env:"S3_ADDRESSING" help:"path or virtual: where a request names its bucket (default: path with AWS_ENDPOINT_URL, else virtual)"`

	WorkerID     string        `env:"WORKER_ID" help:"a worker's unique name (default: made up)"`
	Slots        int           `env:"SLOTS" help:"a worker's tasks at once (default: the cores allowed)"`
	Memory       api.Size      `env:"MEMORY" help:"the budget that they share (default: half the memory allowed, at most 2GiB a slot)"`
	DrainTimeout time.Duration `env:"DRAIN_TIMEOUT" envDefault:"25s" help:"how long after SIGTERM a worker hands its tasks back"`
	ExitIdle     time.Duration `env:"EXIT_IDLE" help:"a worker exits after this long without a task"`

	Heartbeat         time.Duration `env:"HEARTBEAT" envDefault:"1s" help:"the interval of heartbeats, equal in the whole cluster; six missed ones mean death"`
	JobRetention      time.Duration `env:"JOB_RETENTION" envDefault:"168h" help:"how long an ended job is remembered and can be resumed"`
	FailedSize        api.Size      `env:"FAILED_SIZE" help:"what failed jobs may keep for a resume; the oldest lose theirs first, and the newest never (default: a twentieth of the stores' free space, and nothing of a job that has been run again)"`
	CoordinatorMemory api.Size      `env:"COORDINATOR_MEMORY" help:"what a coordinator's jobs may take, at 1.5KiB a task (default: three quarters of the memory allowed, less its own worker's)"`
	TableMemory       api.Size      `env:"TABLE_MEMORY" help:"what a coordinator takes for keyed tables: their cache, and writes not yet flushed (default: an eighth of the memory allowed)"`
	CacheSize         api.Size      `env:"CACHE_SIZE" envDefault:"10GiB" help:"the limit on cached map results"`
	LogLevel          slog.Level    `env:"LOG_LEVEL" envDefault:"info" help:"of servers: debug, info, warn or error"`
	LogJSON           bool          `env:"LOG_JSON" help:"log as JSON"`
}

const (
	minTableMemory = 1 << 20
	minSlotMemory  = 4 << 20
	maxSlotMemory  = 2 << 30 // by default: more buys little
)

// complete fills in the defaults that depend on the machine, and checks the rest.
func (s *Settings) complete() (err error) {
	// A token that was read from a file often keeps its line end, which no header can carry.
	s.Token, s.ReadToken = strings.TrimSpace(s.Token), strings.TrimSpace(s.ReadToken)
	s.SecretKey = strings.TrimSpace(s.SecretKey)
	if s.DataDir == "" {
		if s.DataDir, err = dataDir(); err != nil {
			return fmt.Errorf("set DROVER_DATA_DIR: %w", err)
		}
	}
	if s.DataDir, err = filepath.Abs(s.DataDir); err != nil {
		return err
	}
	if s.Host == "" {
		if s.Host, err = os.Hostname(); err != nil {
			return fmt.Errorf("set DROVER_HOST: %w", err)
		}
	}
	if s.Slots == 0 { // a small budget makes fewer slots, not starved ones
		s.Slots = min(runtime.GOMAXPROCS(0), max(int(cmp.Or(s.Memory, 1<<62)/(8*minSlotMemory)), 1))
	}
	if s.Memory == 0 {
		s.Memory = DefaultMemory(s.Slots, 1)
	}
	if s.TableMemory == 0 {
		s.TableMemory = api.Size(max(allowedMemory()/8, minTableMemory))
	}
	if s.S3KMSKey != "" {
		s.S3Encryption = cmp.Or(s.S3Encryption, "aws:kms")
	}
	switch {
	case !slices.Contains([]string{"", "AES256", "aws:kms", "aws:kms:dsse"}, s.S3Encryption):
		return fmt.Errorf("--s3-encryption or DROVER_S3_ENCRYPTION: %q is not AES256, aws:kms or aws:kms:dsse", s.S3Encryption)
	case s.S3KMSKey != "" && s.S3Encryption == "AES256":
		return errors.New("--s3-kms-key needs --s3-encryption aws:kms or aws:kms:dsse, not AES256")
	case !slices.Contains([]string{"", "path", "virtual"}, s.S3Addressing):
		return fmt.Errorf("--s3-addressing or DROVER_S3_ADDRESSING: %q is not path or virtual", s.S3Addressing)
	case s.Slots < 1:
		return errors.New("--slots must be at least 1")
	case int64(s.Memory) < int64(s.Slots)*minSlotMemory:
		return fmt.Errorf("--memory %s is too little: each of the %d slots needs %s", s.Memory, s.Slots, api.Size(minSlotMemory))
	case s.BlockSize < 0 || s.BlockSize > blocks.MaxBlockSize:
		return fmt.Errorf("--block-size must be from 1 to %s", api.Size(blocks.MaxBlockSize))
	case s.TableMemory < minTableMemory:
		return fmt.Errorf("--table-memory must be at least %s", api.Size(minTableMemory))
	case s.Replicas < 0:
		return errors.New("--replicas must be at least 1")
	case s.Heartbeat < 10*time.Millisecond:
		return errors.New("--heartbeat must be at least 10ms")
	case s.JobRetention <= 0:
		return errors.New("--job-retention must be more than 0")
	}
	return nil
}

func dataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); dir != "" {
		return filepath.Join(dir, "drover"), nil
	}
	home, err := os.UserHomeDir()
	if runtime.GOOS == "darwin" {
		return filepath.Join(home, "Library", "Application Support", "drover"), err
	}
	return filepath.Join(home, ".local", "share", "drover"), err
}

// DefaultMemory is the budget of each of some workers that share this machine.
func DefaultMemory(slots, workers int) api.Size {
	return api.Size(min(allowedMemory()/2/uint64(workers), uint64(slots)*maxSlotMemory))
}

// JobMemory is what the state of a coordinator's jobs may take, in a process that
// gives so much to a worker.
func (s *Settings) JobMemory(worker api.Size) int64 {
	if s.CoordinatorMemory > 0 {
		return int64(s.CoordinatorMemory)
	}
	allowed := min(allowedMemory(), uint64(debug.SetMemoryLimit(-1)))
	for _, resource := range []int{syscall.RLIMIT_AS, syscall.RLIMIT_DATA} {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) == nil {
			allowed = min(allowed, limit.Cur/2) // Go reserves addresses that it never fills
		}
	}
	return max(int64(allowed)/4*3-int64(worker), int64(allowed)/8)
}

var allowedMemory = sync.OnceValue(func() uint64 {
	if limit, err := memlimit.FromCgroup(); err == nil {
		return min(limit, memory.TotalMemory())
	}
	return memory.TotalMemory()
})

// Path returns a place in the data folder.
func (s *Settings) Path(names ...string) string {
	return filepath.Join(append([]string{s.DataDir}, names...)...)
}

// Logger returns a server's log, on standard error.
func (s *Settings) Logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: s.LogLevel}
	if s.LogJSON {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
