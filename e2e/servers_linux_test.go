package e2e

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/terasort/terasort/internal/testbed"
	"github.com/terasort/terasort/internal/testenv"
)

// TestCluster needs Spark in $SPARK_HOME and SeaweedFS's weed on the PATH, which
// .ci/run installs.
func TestCluster(t *testing.T) {
	testenv.RequireThorough(t)
	c := new(cluster)
	var err error
	if c.s3, err = testbed.StartS3(t.Context(), t.TempDir()); err != nil {
		t.Fatal(err)
	}
	defer c.s3.Kill()
	t.Run("S3", func(t *testing.T) {
		t.Run("survives faults", c.testS3SurvivesFaults)
		t.Run("stays under the memory limit", c.testS3MemoryLimit)
		t.Run("lists past 1000 keys", c.testS3ListsManyKeys)
		t.Run("rejects invalid requests", c.testS3Rejections)
		t.Run("preserves concurrent writes", c.testS3PreservesConcurrentWrites)
		t.Run("pins versions", c.testS3PinsVersions)
		t.Run("aborts uploads", c.testS3AbortsUploads)
		t.Run("outage at every request", c.testS3OutageAtEveryRequest)
		t.Run("concurrent task attempts", c.testS3ConcurrentAttempts)
	})
	t.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC") // these JVMs do little but start
	c.sparkDir = t.TempDir()
	if c.spark, err = testbed.StartSpark(c.sparkDir); err != nil {
		t.Fatal(err)
	}
	defer c.spark.Stop()
	t.Run("Spark", func(t *testing.T) {
		t.Run("over a shared directory", c.testSparkOverDirectory)
		t.Run("over S3", c.testSparkOverS3)
		t.Run("shuffles and joins", c.testSparkShufflesAndJoins)
		t.Run("sorts Parquet", c.testSparkSortsParquet)
		t.Run("reports the cause of a failure", c.testSparkReportsFailure)
		t.Run("stops on Ctrl-C", c.testSparkStopsOnInterrupt)
	})
	t.Run("manual", func(t *testing.T) {
		c.useS3(t, nil)
		setEnvironment(t, append(c.spark.Env, "MASTER="+c.spark.Master))
		runManual(t, true)
	})
}

type cluster struct {
	s3       *testbed.S3
	spark    *testbed.Spark
	sparkDir string
}

func setEnvironment(t *testing.T, settings []string) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// An interceptor handles the commands' requests to the store. It calls forward to proxy one.
type interceptor func(w http.ResponseWriter, r *http.Request, forward http.Handler)

// useS3 points the commands at the store, through intercept if that is not nil.
func (c *cluster) useS3(t *testing.T, intercept interceptor) {
	if intercept == nil {
		setEnvironment(t, testbed.Env(c.s3.Endpoint))
		return
	}
	target, _ := url.Parse(c.s3.Endpoint)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.FlushInterval = -1
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		intercept(w, r, proxy)
	}))
	t.Cleanup(server.Close)
	setEnvironment(t, testbed.Env(server.URL))
}

func writeS3Error(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

// A truncatingWriter aborts its connection during the first write of a body.
type truncatingWriter struct{ http.ResponseWriter }

func (w truncatingWriter) Write(p []byte) (int, error) {
	_, _ = w.ResponseWriter.Write(p[:len(p)/2])
	w.ResponseWriter.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

// useFaultyS3 makes about one request in seven fail, with five kinds of fault.
func (c *cluster) useFaultyS3(t *testing.T) {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(7, 7))
	seen := map[int]int{}
	const kinds = 5
	c.useS3(t, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		mu.Lock()
		kind := min(random.IntN(7*kinds), kinds)
		seen[kind]++
		mu.Unlock()
		switch kind {
		case 0:
			writeS3Error(w, r, http.StatusServiceUnavailable, "SlowDown")
		case 1:
			writeS3Error(w, r, http.StatusInternalServerError, "InternalError")
		case 2: // disconnected while the request is sent
			_, _ = io.CopyN(io.Discard, r.Body, r.ContentLength/2)
			panic(http.ErrAbortHandler)
		case 3: // executed, but the response is lost
			forward.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		case 4:
			forward.ServeHTTP(truncatingWriter{w}, r)
		default:
			forward.ServeHTTP(w, r)
		}
	})
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		t.Logf("requests by kind of fault: %v", seen)
		if len(seen) <= kinds {
			t.Error("not every kind of fault was injected")
		}
	})
}

// readObjects returns the content of the objects below a prefix, by name.
func (c *cluster) readObjects(t *testing.T, prefix string) map[string]string {
	t.Helper()
	all := map[string]string{}
	listing := &s3.ListObjectsV2Input{Bucket: new(testbed.Bucket), Prefix: &prefix}
	for pages := s3.NewListObjectsV2Paginator(c.s3.Client, listing); pages.HasMorePages(); {
		for _, o := range must(pages.NextPage(t.Context()))(t).Contents {
			request := &s3.GetObjectInput{Bucket: new(testbed.Bucket), Key: o.Key}
			body := must(c.s3.Client.GetObject(t.Context(), request))(t).Body
			all[strings.TrimPrefix(*o.Key, prefix)] = string(must(io.ReadAll(body))(t))
			_ = body.Close()
		}
	}
	return all
}

func (c *cluster) putObject(t *testing.T, key, content string) {
	t.Helper()
	request := &s3.PutObjectInput{Bucket: new(testbed.Bucket), Key: &key, Body: strings.NewReader(content)}
	must(c.s3.Client.PutObject(t.Context(), request))(t)
}

func (c *cluster) expectNoUploads(t *testing.T, prefix string) {
	t.Helper()
	request := &s3.ListMultipartUploadsInput{Bucket: new(testbed.Bucket), Prefix: &prefix}
	for _, u := range must(c.s3.Client.ListMultipartUploads(t.Context(), request))(t).Uploads {
		t.Errorf("an upload to %s is still pending", *u.Key)
	}
}
