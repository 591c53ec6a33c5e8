import java.time.Duration;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Usage: TOPIC NAME=VALUE... Prints "PARTITION OFFSET" for each record. */
public class GroupMember {
    public static void main(String[] arguments) throws Exception {
        Properties properties = new Properties();
        for (int i = 1; i < arguments.length; i++) {
            String[] pair = arguments[i].split("=", 2);
            properties.put(pair[0], pair[1]);
        }
        var bytes = new ByteArrayDeserializer();
        try (var consumer = new KafkaConsumer<>(properties, bytes, bytes)) {
            consumer.subscribe(List.of(arguments[0]));
            // Any input asks it to leave.
            while (System.in.available() == 0) {
                for (var record : consumer.poll(Duration.ofMillis(50))) {
                    System.out.println(record.partition() + " " + record.offset());
                }
            }
        }
    }
}
