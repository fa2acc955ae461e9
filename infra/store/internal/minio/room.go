package minio

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	s3 "github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/signer"
	"golang.org/x/sync/errgroup"

	"example.com/drover/blocks/object"
)

const (
	// emptySum is the SHA-256 of no bytes.
	emptySum = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	// A store is short of room once less than one part in shortShare is free.
	shortShare   = 4
	purgesAtOnce = 16
)

// Room implements [object.Meter], by MinIO's administrative API. The key needs
// the permission admin:StorageInfo.
func (st *Store) Room(ctx context.Context) (room object.Room, err error) {
	s, c := st.server, st.server.config
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.Endpoint.Scheme+"://"+c.Endpoint.Host+"/minio/admin/v3/storageinfo", nil)
	if err != nil {
		return room, err
	}
	req.Header.Set("X-Amz-Content-Sha256", emptySum)
	resp, err := s.transport.RoundTrip(signer.SignV4(*req, c.Key, c.Secret, "", c.Region))
	if err != nil {
		return room, err
	}
	defer func() { _ = resp.Body.Close() }()
	var info struct {
		Disks   []struct{ TotalSpace, AvailSpace int64 }
		Backend struct{ StandardSCData, DrivesPerSet []int64 }
	}
	err = json.NewDecoder(resp.Body).Decode(&info)
	data, drives := info.Backend.StandardSCData, info.Backend.DrivesPerSet
	if err != nil || len(data) == 0 || len(drives) == 0 || drives[0] == 0 {
		return room, fmt.Errorf("%s does not tell its free space (%s)", s.name, resp.Status)
	}
	for _, disk := range info.Disks { // less what parity takes
		room.Free += disk.AvailSpace / drives[0] * data[0]
		room.Total += disk.TotalSpace / drives[0] * data[0]
	}
	s.short.Store(room.Free < room.Total/shortShare)
	return room, nil
}

// purge deletes objects one by one, in the way that frees their space at once.
// After any other delete MinIO keeps it for up to five minutes.
func (s *server) purge(ctx context.Context, keys []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(purgesAtOnce)
	for _, key := range keys {
		group.Go(func() error {
			return s.core.RemoveObject(ctx, s.bucket, key, s3.RemoveObjectOptions{ForceDelete: true})
		})
	}
	return group.Wait()
}
