module github.com/terasort/terasort

go 1.27.0

require (
	github.com/andybalholm/brotli v1.4.0
	github.com/aws/aws-sdk-go-v2 v1.52.1
	github.com/aws/aws-sdk-go-v2/config v1.34.9
	github.com/aws/aws-sdk-go-v2/service/s3 v1.119.8
	github.com/aws/smithy-go v1.35.0
	github.com/cespare/xxhash/v2 v2.3.0
	github.com/dsnet/compress v0.0.1
	github.com/dustin/go-humanize v1.1.0
	github.com/edsrzf/mmap-go v1.2.0
	github.com/go-faster/jx v1.2.0
	github.com/gofrs/flock v0.13.2
	github.com/hanwen/go-fuse/v2 v2.12.1
	github.com/itchyny/timefmt-go v0.1.9
	github.com/klauspost/compress v1.21.1
	github.com/mikelolasagasti/xz v1.0.1
	github.com/parquet-go/bitpack v1.1.1
	github.com/parquet-go/parquet-go v0.34.3
	github.com/pierrec/lz4/v4 v4.2.1
	github.com/rogpeppe/go-internal v1.16.0
	github.com/spf13/cobra v1.10.2
	github.com/spf13/pflag v1.1.0
	github.com/ulikunitz/xz v0.5.18
	github.com/zeebo/xxh3 v1.2.1
	go.uber.org/goleak v1.3.0
	golang.org/x/sync v0.25.0
	golang.org/x/sys v0.51.0
	golang.org/x/term v0.49.0
	golang.org/x/text v0.45.0
	lukechampine.com/uint128 v1.3.0
)

require (
	github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream v1.8.5 // indirect
	github.com/aws/aws-sdk-go-v2/credentials v1.22.9 // indirect
	github.com/aws/aws-sdk-go-v2/feature/ec2/imds v1.20.23 // indirect
	github.com/aws/aws-sdk-go-v2/internal/configsources v1.5.26 // indirect
	github.com/aws/aws-sdk-go-v2/internal/endpoints/v2 v2.8.26 // indirect
	github.com/aws/aws-sdk-go-v2/internal/v4a v1.5.26 // indirect
	github.com/aws/aws-sdk-go-v2/service/internal/accept-encoding v1.13.36 // indirect
	github.com/aws/aws-sdk-go-v2/service/internal/checksum v1.11.26 // indirect
	github.com/aws/aws-sdk-go-v2/service/internal/presigned-url v1.14.26 // indirect
	github.com/aws/aws-sdk-go-v2/service/internal/s3shared v1.21.8 // indirect
	github.com/aws/aws-sdk-go-v2/service/signin v1.16.9 // indirect
	github.com/aws/aws-sdk-go-v2/service/sso v1.41.9 // indirect
	github.com/aws/aws-sdk-go-v2/service/ssooidc v1.46.9 // indirect
	github.com/aws/aws-sdk-go-v2/service/sts v1.57.9 // indirect
	github.com/cpuguy83/go-md2man/v2 v2.0.7 // indirect
	github.com/go-faster/errors v0.8.0 // indirect
	github.com/google/uuid v1.6.0 // indirect
	github.com/inconshreveable/mousetrap v1.1.0 // indirect
	github.com/parquet-go/jsonlite v1.5.7 // indirect
	github.com/russross/blackfriday/v2 v2.1.0 // indirect
	github.com/segmentio/asm v1.2.1 // indirect
	github.com/twpayne/go-geom v1.6.1 // indirect
	go.yaml.in/yaml/v3 v3.0.6 // indirect
	golang.org/x/tools v0.54.0 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)
