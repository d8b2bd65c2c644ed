package paritydrill;

import io.apicurio.common.apps.config.DynamicConfigPropertyList;
import java.util.ArrayList;
import javax.enterprise.inject.Produces;
import javax.inject.Singleton;

/** The registry needs a list of the settings that may change while it runs. Here none may. */
public class NoDynamicSettings {
    @Produces
    @Singleton
    DynamicConfigPropertyList list() {
        return new DynamicConfigPropertyList(new ArrayList<>());
    }
}
