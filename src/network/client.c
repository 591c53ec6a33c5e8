#include "base/memory.h"
#include "network/internal.h"

#include <stdlib.h>
#include <string.h>

static void on_next_attempt(km_timer *timer, double now) {
    km_client_serve(&KM_CONTAINER(timer, km_client, next_attempt)->serve, now);
}

km_client *km_client_new(km_loop *loop, const km_client_config *config) {
    km_client *client = km_allocate(sizeof *client);
    *client = (km_client){.loop = loop,
                          .config = *config,
                          .client_id_length = strlen(config->client_id),
                          .next_attempt.expire = on_next_attempt,
                          .next_correlation_id = config->first_correlation_id};
    client->config.client_id = km_copy_string(config->client_id);
    client->config.software_version = km_copy_string(config->software_version);
    if (config->dns_servers) client->config.dns_servers = km_copy_string(config->dns_servers);
    km_list_init(&client->connections);
    km_list_init(&client->shared.tickets);
    km_job_init(&client->serve, km_client_serve);
    return client;
}

void km_client_free(km_client *client) {
    km_list_remove(&client->serve.link);
    km_timers_stop(&client->loop->timers, &client->next_attempt);
    free((char *)client->config.client_id);
    free((char *)client->config.software_version);
    free((char *)client->config.dns_servers);
    free(client);
}
