import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.utils.Utils;

/**
 * Arguments: BOOTSTRAP TOPIC. Prints a line for each record: its partition, the partition that Java
 * picks for its key, its timestamp, and then its key, value and headers in hex, with "-" for null.
 */
public class DumpTopic {
    private static String hex(byte[] bytes) {
        return bytes == null ? "-" : "x" + HexFormat.of().formatHex(bytes);
    }

    public static void main(String[] arguments) throws Exception {
        var bytes = new ByteArrayDeserializer();
        Map<String, Object> settings = Map.of("bootstrap.servers", arguments[0]);
        var consumer = new KafkaConsumer<>(settings, bytes, bytes);
        List<TopicPartition> partitions = consumer.partitionsFor(arguments[1]).stream()
                .map(info -> new TopicPartition(info.topic(), info.partition()))
                .toList();
        consumer.assign(partitions);
        consumer.seekToBeginning(partitions);
        var ends = consumer.endOffsets(partitions);
        var out = new StringBuilder();
        while (partitions.stream().anyMatch(each -> consumer.position(each) < ends.get(each))) {
            for (var record : consumer.poll(Duration.ofMillis(100))) {
                int picked = record.key() == null
                        ? record.partition()
                        : Utils.toPositive(Utils.murmur2(record.key())) % partitions.size();
                out.append(record.partition() + " " + picked + " " + record.timestamp());
                out.append(" " + hex(record.key()) + " " + hex(record.value()));
                for (var header : record.headers()) {
                    out.append(" " + hex(header.key().getBytes("UTF-8")) + " " + hex(header.value()));
                }
                out.append("\n");
            }
        }
        System.out.print(out);
        System.exit(0);
    }
}
