package feed

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/drover/blocks/ingest"
)

// What Kafka's requests call the ends of a partition, and reading only what is committed.
const (
	earliest, latest = -2, -1
	readCommitted    = 1
)

// topicID returns an id as Kafka's tools print it, or "" for that of a broker too old to have any.
func topicID(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

// survey checks that the topic and the leaders of its partitions are there, of
// which the client says nothing, and begins on the partitions that are new.
func (t *topic) survey(ctx context.Context, c *ingest.Cursor) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	about, err := t.describe(ctx)
	if err != nil {
		return t.away(err)
	} else if err := c.Identify(topicID(about.TopicID)); err != nil {
		return err
	}
	firsts, err := t.offsets(ctx, about, earliest)
	if err != nil {
		return t.away(err)
	}
	ends, err := t.offsets(ctx, about, latest)
	if err != nil {
		return t.away(err)
	}
	if t.ends == nil {
		t.ends = ends
	}
	added := map[int32]kgo.Offset{}
	for _, p := range about.Partitions {
		n := p.Partition
		if !t.reading[n] {
			from, err := c.Resume(n, firsts[n], ends[n], time.Time{})
			if err != nil {
				return err
			}
			if t.reading[n], added[n] = true, kgo.NewOffset().At(from); from < t.ends[n] {
				t.behind[n] = true
			}
		} else if t.behind[n] && t.untilEnd && t.idle {
			if err := t.probe(ctx, c, about.TopicID, p); err != nil {
				return t.away(err)
			}
		}
	}
	if len(added) > 0 {
		t.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{t.name: added})
	}
	t.surveyed = time.Now()
	return nil
}

var errNoAnswer = errors.New("the broker's answer leaves out the topic")

func (t *topic) describe(ctx context.Context) (about kmsg.MetadataResponseTopic, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.name}}
	answer, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return about, err
	} else if len(answer.Topics) != 1 {
		return about, errNoAnswer
	}
	return answer.Topics[0], kerr.ErrorForCode(answer.Topics[0].ErrorCode)
}

// offsets returns one end of each partition.
func (t *topic) offsets(ctx context.Context, about kmsg.MetadataResponseTopic, end int64) (map[int32]int64, error) {
	asked := kmsg.ListOffsetsRequestTopic{Topic: t.name}
	for _, p := range about.Partitions {
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.Timestamp = p.Partition, end
		asked.Partitions = append(asked.Partitions, partition)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = readCommitted, []kmsg.ListOffsetsRequestTopic{asked}
	answer, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return nil, err
	}
	offsets := map[int32]int64{}
	for _, topic := range answer.Topics {
		for _, p := range topic.Partitions {
			offsets[p.Partition], err = p.Offset, cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	if err == nil && len(offsets) < len(about.Partitions) {
		err = errNoAnswer
	}
	return offsets, err
}

// probe finds out whether only aborted or compacted records are left before a
// partition's end. The client passes over those without a word.
func (t *topic) probe(ctx context.Context, c *ingest.Cursor, id [16]byte, p kmsg.MetadataResponseTopicPartition) error {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = p.Partition, c.Next(p.Partition), fetchBytes
	for partition.FetchOffset < t.ends[p.Partition] {
		request := kmsg.NewPtrFetchRequest()
		request.IsolationLevel = readCommitted
		request.Topics = []kmsg.FetchRequestTopic{{Topic: t.name, TopicID: id, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
		answer, err := request.RequestWith(ctx, t.client.Broker(int(p.Leader)))
		if err != nil {
			return err
		} else if len(answer.Topics) != 1 || len(answer.Topics[0].Partitions) != 1 {
			return errNoAnswer
		}
		raw := &answer.Topics[0].Partitions[0]
		fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
			Offset: partition.FetchOffset, IsolationLevel: kgo.ReadCommitted(), Topic: t.name, Partition: p.Partition,
		}, raw, kgo.DefaultDecompressor(), nil)
		if fetched.Err != nil || slices.ContainsFunc(fetched.Records, func(r *kgo.Record) bool { return r.Offset < t.ends[p.Partition] }) {
			return nil // the client will come to it
		}
		if next <= partition.FetchOffset {
			if len(raw.RecordBatches) > 0 || raw.LastStableOffset < t.ends[p.Partition] {
				return nil
			}
			break
		}
		partition.FetchOffset = next
	}
	delete(t.behind, p.Partition)
	return nil
}
